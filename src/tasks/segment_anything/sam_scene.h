// Finds everything in a picture, as Meta's automatic mask generator does without crops.
#pragma once

#include "tasks/segment_anything/sam_decoder.h"

namespace headroom {

struct SceneOptions {
  int points_per_side = 32;
  double min_predicted_iou = 0;
  double min_stability = 0.95;
  double max_box_iou = 0.7;
};

// Returns the masks, best first.
std::vector<Object> segment_scene(SamDecoder& decoder, const SceneOptions& options);

}  // namespace headroom
