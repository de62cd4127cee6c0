// Takes SAM's small logits to a picture's pixels. SAM 1 resizes them to the model's input, cuts off
// the padding and resizes again. Both steps are linear, so here they are one, and it covers only
// the part of the picture where the object is.
#pragma once

#include "media/image/plane.h"
#include "media/image/taps.h"
#include "media/objects/object.h"
#include "runtime/image_input.h"

namespace headroom {

class MaskUpscaler {
 public:
  struct Patch {
    Plane logits;
    Window window;
  };

  // A picture that is not `padded` is reached in one step, as SAM 2 does.
  MaskUpscaler(Size logits, const Placement& placement, bool padded);

  // No pixel outside the patch is above `floor`.
  Patch upscale(PlaneView logits, float floor) const;
  Mask mask(const Patch& patch) const;
  Mask mask(PlaneView logits) const { return mask(upscale(logits, 0)); }

  // These cells make a pixel along one axis. The first is the least, and the last the greatest.
  using CellTaps = FixedTaps<4>;

 private:
  Size image_;
  std::vector<CellTaps> columns_;
  std::vector<CellTaps> rows_;
};

// Returns the share of the pixels above `-margin` that are above `margin` too, if there are any.
std::optional<double> mask_stability(PlaneView logits, float margin);

}  // namespace headroom
