#include "media/image/plane.h"

#include <cmath>
#include <cstring>

#include "media/image/taps.h"
#include "media/image/vectorized.h"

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
HEADROOM_VECTORIZED bool all_finite(std::span<const float> values) {
  int count = 0;
  for (const float value : values) count |= static_cast<int>(!std::isfinite(value));
  return count == 0;
}

HEADROOM_VECTORIZED bool has_nan(std::span<const float> values) {
  int count = 0;
  for (const float value : values) count |= static_cast<int>(std::isnan(value));
  return count != 0;
}

HEADROOM_VECTORIZED int count_above(std::span<const float> values, float threshold) {
  int count = 0;
  for (const float value : values) count += value > threshold ? 1 : 0;
  return count;
}

HEADROOM_VECTORIZED size_t find_above(std::span<const float> values, float threshold, size_t from) {
  for (; from + lanes <= values.size(); from += lanes) {
    int any = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < lanes; ++i) any |= values[from + i] > threshold ? -1 : 0;
    if (any != 0) break;
  }
  while (from < values.size() && !(values[from] > threshold)) ++from;
  return from;
}

void mix_planes(const float* planes, size_t plane_step, std::span<const float> weights,
                std::span<float> cells) {
  constexpr size_t block = 16;
  for (size_t x = 0; x < cells.size() && cells.size() < block; ++x) {
    float sum = 0;
    for (size_t i = 0; i < weights.size(); ++i) sum += weights[i] * planes[i * plane_step + x];
    cells[x] = sum;
  }
  for (size_t start = 0; start < cells.size() && cells.size() >= block; start += block) {
    // The last block overlaps the one before it.
    const size_t x = std::min(start, cells.size() - block);
    std::array<FourFloats, block / 4> sums{};
    for (size_t i = 0; i < weights.size(); ++i) {
      for (size_t part = 0; part < sums.size(); ++part)
        sums[part] += weights[i] * load_four(planes + i * plane_step + x + 4 * part);
    }
    std::memcpy(&cells[x], sums.data(), sizeof sums);
  }
}

void mix_channels(const float* channels, size_t cell_step, std::span<const float> weights,
                  std::span<float> cells) {
  const size_t whole = weights.size() / 8 * 8;
  const auto product = [&](size_t i) { return load_four(channels + i) * load_four(&weights[i]); };
  for (float& cell : cells) {
    FourFloats sums = {};
    for (size_t i = 0; i < whole; i += 8) sums += product(i) + product(i + 4);
    float sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (size_t i = whole; i < weights.size(); ++i) sum += channels[i] * weights[i];
    cell = sum;
    channels += cell_step;
  }
}

}  // namespace headroom
