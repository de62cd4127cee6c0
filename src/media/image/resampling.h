// This is a resize written out as weights, so that a GPU can give the pixels that the CPU
// does.
#pragma once

#include <cstdint>
#include <vector>

namespace headroom {

struct AxisWeights {
  static constexpr int32_t one = 1 << 22;

  struct Tap {
    int32_t index = 0;
    int32_t weight = 0;
  };

  int taps_each = 0;
  // The first pixel's taps come first, then those of the second, and so on.
  std::vector<Tap> taps = {};
};

struct Resampling {
  // This says when values are rounded to whole levels. With `as_opencv`, weights have 11 bits.
  enum class Rounding { never, at_the_end, after_each_pass, as_opencv };

  AxisWeights columns;
  AxisWeights rows;
  Rounding rounding = Rounding::at_the_end;
};

}  // namespace headroom
