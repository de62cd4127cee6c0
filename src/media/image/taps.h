// Taps are the source pixels that make each pixel along an axis, as torch and OpenCV pick them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace headroom {

template <size_t count>
struct FixedTaps {
  std::array<int, count> index;
  std::array<float, count> weight;
};

// Two taps are linear, and four are Keys' cubic with a = -0.75. Edges repeat.
template <size_t count>
std::vector<FixedTaps<count>> fixed_taps(int source_size, int size, int first, int wanted,
                                         bool aligned_corners = false) {
  constexpr float a = -0.75F;
  std::vector<FixedTaps<count>> all(wanted);
  for (int i = 0; i < wanted; ++i) {
    const double at = first + i;
    // In single precision, as both have it. That decides how OpenCV's weights round.
    const double position =
        static_cast<float>(aligned_corners ? at * (source_size - 1) / std::max(1, size - 1)
                                           : (at + 0.5) * source_size / size - 0.5);
    const int left = static_cast<int>(std::floor(position)) + 1 - int{count / 2};
    for (int tap = 0; tap < int{count}; ++tap) {
      const auto x = static_cast<float>(std::abs(left + tap - position));
      const float cubic =
          x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * a;
      all[i].index[tap] = std::clamp(left + tap, 0, source_size - 1);
      all[i].weight[tap] = count == 2 ? 1 - x : cubic;
    }
  }
  return all;
}

// This keeps the last few source rows, each resampled once however many target rows use it.
template <typename Value, size_t count>
class RowCache {
 public:
  explicit RowCache(size_t width) : width_(width), values_(count * width) { held_.fill(-1); }

  template <typename Fill>
  const Value* row(int index, const Fill& fill) {
    const size_t place = static_cast<size_t>(index) % count;
    Value* values = values_.data() + place * width_;
    if (held_[place] != index) fill(held_[place] = index, values);
    return values;
  }

 private:
  size_t width_;
  std::vector<Value> values_;
  std::array<int, count> held_{};
};

}  // namespace headroom
