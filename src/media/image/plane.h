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
int count_above(std::span<const float> values, float threshold);
// Returns the index of the first such value from `from` on, or else the number of values.
size_t find_above(std::span<const float> values, float threshold, size_t from);

// Both make each cell of a row a weighted sum: of planes that lie `plane_step` apart, or of the
// channels of cells that lie `cell_step` apart.
void mix_planes(const float* planes, size_t plane_step, std::span<const float> weights,
                std::span<float> cells);
void mix_channels(const float* channels, size_t cell_step, std::span<const float> weights,
                  std::span<float> cells);

// These work as in torch's `interpolate`, with no antialiasing. OpenCV's are the same.
enum class Interpolation { bilinear, bilinear_aligned_corners, bicubic };

// Resizes to `size`, and computes only the part that `window` keeps.
Plane resize(PlaneView plane, Size size, Window window, Interpolation interpolation);
Plane resize(PlaneView plane, Size size, Interpolation interpolation);

}  // namespace headroom
