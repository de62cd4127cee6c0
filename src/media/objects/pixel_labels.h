// Semantic segmentation gives each pixel of a picture one class.
#pragma once

#include "media/objects/mask_scaler.h"

namespace headroom {

struct PixelLabels {
  Size size;
  // These lie column by column, as the runs of a mask do.
  std::vector<uint16_t> labels;
};

// Holds a model's score for each class in each cell. The steps count values.
struct ClassScores {
  const float* values = nullptr;
  int class_count = 0;
  int64_t cell_step = 1;
  int64_t class_step = 0;
};

// Returns what an argmax of the enlarged scores gives, but enlarges only those that can win.
PixelLabels label_pixels(const ClassScores& scores, const MaskScaler& scaler);

// Returns an object with a mask and a box for each class that has any pixel, the largest first.
std::vector<Object> regions_of(const PixelLabels& map);
// Undoes that. Pixels that no mask covers get `elsewhere`.
PixelLabels labels_of(std::span<const Object> regions, Size size, uint16_t elsewhere);

}  // namespace headroom
