// A plane has one real number a pixel, as for depth, heatmaps and the logits of masks.
#pragma once

#include <vector>

#include "base/tensor.h"
#include "media/image/resize.h"

namespace headroom {

struct PlaneView {
  const float* values = nullptr;
  Size size;
  // The stride counts the values from one row to the next.
  int64_t stride = size.width;

  const float* row(int y) const { return values + y * stride; }
  PlaneView part(Window window) const {
    return {row(window.top) + window.left, window.size, stride};
  }
};

struct Plane {
  Size size;
  FrameVector<float> values;

  Plane() = default;
  explicit Plane(Size new_size)
      : size(new_size), values(static_cast<size_t>(size.width) * size.height) {}

  float* row(int y) { return values.data() + static_cast<size_t>(y) * size.width; }
  PlaneView view() const { return {values.data(), size}; }
};

bool all_finite(std::span<const float> values);
bool has_nan(std::span<const float> values);

// These work as in torch's `interpolate`, with no antialiasing. OpenCV's are the same.
enum class Interpolation { bilinear, bilinear_aligned_corners, bicubic };

// Resizes to `size`, and computes only the part that `window` keeps.
Plane resize(PlaneView plane, Size size, Window window, Interpolation interpolation);
Plane resize(PlaneView plane, Size size, Interpolation interpolation);

}  // namespace headroom
