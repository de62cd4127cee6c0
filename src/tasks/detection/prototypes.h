// YOLACT and YOLO give a few coarse planes for a picture, and for each object the weights that mix
// those into its mask.
#pragma once

#include <span>

#include "media/image/plane.h"
#include "media/objects/object.h"
#include "runtime/image_input.h"

namespace headroom {

struct PrototypeLayout {
  int count = 0;
  Size size;
  bool channels_last = false;

  // Reads an output's last three axes.
  static PrototypeLayout of(const Shape& shape, bool channels_last);
};

// The makers' code mixes and enlarges every mask in full, and then wipes what lies outside its box.
// This gives the same pixels from the box alone.
class Prototypes {
 public:
  // The planes cover the whole input, and must outlive this.
  Prototypes(const Tensor& planes, int64_t slot, bool channels_last, const Placement& placement);

  // Ultralytics enlarges logits, and then cuts them to a box in the picture's pixels.
  Mask cut_after_enlarging(std::span<const float> weights, const Box& box);
  // YOLACT cuts probabilities to a box in the input's pixels, and then enlarges them.
  Mask cut_before_enlarging(std::span<const float> weights, const Box& box);

 private:
  void mix(std::span<const float> weights, Window window);
  // Returns what `enlarge` reads of `fine_` for this part of the picture.
  Window fine_source(Window part) const;
  Window coarse_source(Window fine) const;
  Mask enlarge(Window part, float threshold);

  PrototypeLayout layout_;
  const float* values_;
  Placement placement_;
  // Padding may end inside a prototype's cell. Then the cells are first divided by this.
  int factor_ = 1;
  // The model saw this much of the picture, in the divided cells and in the picture's pixels.
  Window content_;
  Window seen_;
  Plane coarse_;
  Plane fine_;
};

}  // namespace headroom
