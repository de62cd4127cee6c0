#include "media/image/plane.h"

#include <cmath>

#include "media/image/taps.h"

namespace headroom {
namespace {

template <size_t count>
Plane resample_plane(PlaneView plane, Size size, Window window, bool aligned) {
  Plane result(window.size);
  const int width = window.size.width;
  const auto columns = fixed_taps<count>(plane.size.width, size.width, window.left, width, aligned);
  const auto rows =
      fixed_taps<count>(plane.size.height, size.height, window.top, window.size.height, aligned);
  const auto across = [&](int y, float* target) {
    const float* source = plane.row(y);
    for (const auto& taps : columns) {
      float sum = 0;
      for (size_t i = 0; i < count; ++i) sum += source[taps.index[i]] * taps.weight[i];
      *target++ = sum;
    }
  };
  RowCache<float, count> cache(width);
  for (int y = 0; y < window.size.height; ++y) {
    std::array<const float*, count> sources{};
    for (size_t i = 0; i < count; ++i) sources[i] = cache.row(rows[y].index[i], across);
    const auto weights = rows[y].weight;
    float* target = result.row(y);
    for (int x = 0; x < width; ++x) {
      float sum = 0;
      for (size_t i = 0; i < count; ++i) sum += sources[i][x] * weights[i];
      target[x] = sum;
    }
  }
  return result;
}

}  // namespace

Plane resize(PlaneView plane, Size size, Window window, Interpolation interpolation) {
  if (interpolation == Interpolation::bicubic) return resample_plane<4>(plane, size, window, false);
  return resample_plane<2>(plane, size, window,
                           interpolation == Interpolation::bilinear_aligned_corners);
}

Plane resize(PlaneView plane, Size size, Interpolation interpolation) {
  return resize(plane, size, {0, 0, size}, interpolation);
}

// These two loops have no early exit, so that the compiler vectorizes them.
bool all_finite(std::span<const float> values) {
  int count = 0;
  for (const float value : values) count |= static_cast<int>(!std::isfinite(value));
  return count == 0;
}

bool has_nan(std::span<const float> values) {
  int count = 0;
  for (const float value : values) count |= static_cast<int>(std::isnan(value));
  return count != 0;
}

}  // namespace headroom
