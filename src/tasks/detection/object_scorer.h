// Scores the objects that a model finds as COCO does, draws them, and writes them as COCO's
// results.
#pragma once

#include "tasks/detection/decoder.h"
#include "tasks/scorer.h"

namespace headroom {

// These are class_names, class_names_file, draw_threshold, keypoint_threshold and keypoint_sigmas.
ParameterSpecs object_parameters();
// This is the score threshold of the makers' evaluation, which AP uses and the timing does not.
ParameterSpec eval_threshold_parameter(double usual);

// Returns the legend that those parameters give a decoder. A model with no names is taken for
// COCO's if it has 80 or 91 classes, and for a model of people if it has one class and keypoints.
Legend object_legend(const Parameters& parameters, const Decoder::Contract& contract);

// If the legend has no classes, an object matches one of any category.
std::unique_ptr<Scorer> make_object_scorer(ScorerSetup setup);

}  // namespace headroom
