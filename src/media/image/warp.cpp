#include "media/image/warp.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "media/image/row_mixer.h"
#include "media/image/taps.h"
#include "media/image/vectorized.h"

namespace headroom {
namespace {

// OpenCV adds up a position in 1/1024 of a pixel, and then rounds it to 1/32.
constexpr int warp_fine_bits = 10;
constexpr int warp_weight_bits = 5;
constexpr int warp_weight_one = 1 << warp_weight_bits;

// Two neighbours, where -1 and the picture's length stand for all that is outside.
struct WarpTaps {
  int first;
  int second;
  int second_weight;
};

int64_t warp_position(double position) {
  constexpr double far = 1e12;
  return std::llrint(std::clamp(position, -far, far) * (1 << warp_fine_bits));
}

WarpTaps warp_taps(int64_t fine_position, int length) {
  constexpr int dropped_bits = warp_fine_bits - warp_weight_bits;
  const int64_t position = (fine_position + (1 << (dropped_bits - 1))) >> dropped_bits;
  const auto limited = [&](int64_t pixel) {
    return static_cast<int>(std::clamp<int64_t>(pixel, -1, length));
  };
  return {limited(position >> warp_weight_bits), limited((position >> warp_weight_bits) + 1),
          static_cast<int>(position & (warp_weight_one - 1))};
}

WarpTaps column_taps(Sampling across, int x, int width) {
  return warp_taps(warp_position(across.start) + warp_position(across.step * x), width);
}

WarpTaps row_taps(Sampling down, int y, int height) {
  return warp_taps(warp_position(down.start + down.step * y), height);
}

// The columns' `margins` are what the outside adds to them.
HEADROOM_VECTORIZED void warp_rows(const int32_t* upper, const int32_t* lower, int lower_weight,
                                   std::span<const int32_t> margins, uint8_t* __restrict target) {
  constexpr int half = 1 << (2 * warp_weight_bits - 1);
  for (size_t i = 0; i < margins.size(); ++i) {
    const int sum =
        (upper[i] + margins[i]) * warp_weight_one + (lower[i] - upper[i]) * lower_weight;
    target[i] = static_cast<uint8_t>((sum + half) >> (2 * warp_weight_bits));
  }
}

}  // namespace

Image warp(const Image& image, Size size, Sampling across, Sampling down, uint8_t outside) {
  ensure(std::isfinite(across.start + across.step + down.start + down.step) && across.step >= 0,
         "finite positions that go from left to right");
  Image result(size.width, size.height, image.channels);
  AxisWeights columns{2};
  std::vector<int32_t> margins;
  for (int x = 0; x < size.width; ++x) {
    const auto [first, second, second_weight] = column_taps(across, x, image.width);
    int outside_weight = 0;
    for (AxisWeights::Tap tap :
         {AxisWeights::Tap{first, warp_weight_one - second_weight}, {second, second_weight}}) {
      if (tap.index < 0 || tap.index >= image.width)
        outside_weight += std::exchange(tap, {}).weight;
      columns.taps.push_back(tap);
    }
    margins.insert(margins.end(), image.channels, outside_weight * outside);
  }
  RowMixer mixer(columns, image.width, image.channels);
  const std::vector<uint8_t> blank(static_cast<size_t>(image.width) * image.channels, outside);
  // The cache counts from the row above the picture.
  const auto mix = [&](int y, int32_t* sums) {
    mixer.mix(y >= 1 && y <= image.height ? image.row(y - 1) : blank.data(), sums);
  };
  RowCache<int32_t, 2> cache(mixer.length());
  for (int y = 0; y < size.height; ++y) {
    const auto [first, second, second_weight] = row_taps(down, y, image.height);
    warp_rows(cache.row(first + 1, mix), cache.row(second + 1, mix), second_weight, margins,
              result.row(y));
  }
  return result;
}

Image warp(const Image& image, Size size, const Warp& how) {
  Image cut = warp(image, size, how.across, how.down, how.outside);
  return how.is_mirrored ? mirrored(cut) : std::move(cut);
}

Image mirrored(const Image& image) {
  Image result(image.width, image.height, image.channels);
  const ptrdiff_t channels = image.channels;
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* source = image.row(y) + image.width * channels;
    uint8_t* target = result.row(y);
    for (int x = 0; x < image.width; ++x) {
      source -= channels;
      for (int channel = 0; channel < channels; ++channel) *target++ = source[channel];
    }
  }
  return result;
}

}  // namespace headroom
