#pragma once

#include "tasks/scorer.h"

namespace headroom {

// These are min_depth and max_depth.
ParameterSpecs depth_range_parameters();

// Scores maps of depth by δ1, AbsRel and RMSE, each as a mean over the pictures.
std::unique_ptr<Scorer> make_depth_scorer(ScorerSetup setup);

}  // namespace headroom
