// Holds what the user asks of a Segment Anything model, and the prompts that follow for a picture.
#pragma once

#include "base/parameters.h"
#include "data/sample.h"
#include "record/values.h"
#include "tasks/segment_anything/sam_prompt.h"

namespace headroom {

enum class SamMode { prompts, scene, exemplar, video };

// These are `mode`, with the modes up to `last`, and the parameters that give prompts.
ParameterSpecs prompt_parameters(SamMode last);
// Models that have a decoder take these too.
ParameterSpecs sam_decoder_parameters();

struct SamSettings {
  // Refuses parameters that would have no effect in the mode.
  explicit SamSettings(const Parameters& parameters);

  // Returns the user's prompts, or one for each annotated object, or the picture's centre.
  std::vector<Prompt> prompts_for(const LoadedSample& loaded,
                                  const std::optional<Truth>& truth) const;
  Prompt prompt_for(const Annotation& object) const;
  bool has_own_marks() const { return exemplar_image || !prompts.empty(); }

  SamMode mode = SamMode::prompts;
  // These are labelled from 1.
  std::vector<Prompt> prompts;
  bool from_boxes = false;
  Text exemplar_image;
  Text exemplar_mask;
  Text exemplar_category;
};

// Returns a sample's annotations, if it has any, without crowds and objects of no size.
std::optional<Truth> single_objects(const LoadedSample& loaded);

}  // namespace headroom
