// YOLACT and YOLO give a few coarse planes for a picture, and for each object the weights that mix
// those into its mask.
#pragma once

#include <span>

#include "runtime/image_input.h"
#include "runtime/mask_ops.h"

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
  // The planes cover the whole input.
  Prototypes(const Tensor& planes, int64_t slot, bool channels_last, const Placement& placement);

  // Ultralytics enlarges logits, and then cuts them to a box in the picture's pixels.
  void cut_after_enlarging(std::span<const float> weights, const Box& box);
  // YOLACT cuts probabilities to a box in the input's pixels, and then enlarges them.
  void cut_before_enlarging(std::span<const float> weights, const Box& box);
  // Gives each object the mask that was asked for in its turn. The weights must last until then.
  void draw(Objects& objects, MaskOps& masks) const;

 private:
  // Returns the pixels of a box in the picture, as far as the model saw them.
  Window seen_part(const Box& box) const;

  MaskPlanes planes_;
  Placement placement_;
  std::vector<MaskRequest> requests_;
};

}  // namespace headroom
