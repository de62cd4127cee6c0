#include "media/image/warp.h"

#include <algorithm>
#include <cmath>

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
  uint16_t second_weight;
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
          static_cast<uint16_t>(position & (warp_weight_one - 1))};
}

WarpTaps column_taps(Sampling across, int x, int width) {
  return warp_taps(warp_position(across.start) + warp_position(across.step * x), width);
}

WarpTaps row_taps(Sampling down, int y, int height) {
  return warp_taps(warp_position(down.start + down.step * y), height);
}

void warp_rows(const uint8_t* upper, const uint8_t* lower, uint16_t lower_weight,
               uint16_t* __restrict blended, size_t count) {
  const auto upper_weight = static_cast<uint16_t>(warp_weight_one - lower_weight);
  for (size_t i = 0; i < count; ++i) {
    blended[i] = static_cast<uint16_t>(upper[i] * upper_weight + lower[i] * lower_weight);
  }
}

template <int channels>
void warp_columns(const uint16_t* row, const std::vector<WarpTaps>& columns,
                  uint8_t* __restrict target) {
  constexpr int half = 1 << (2 * warp_weight_bits - 1);
  for (const WarpTaps& taps : columns) {
    const uint16_t* left = row + ptrdiff_t{taps.first} * channels;
    const uint16_t* right = row + ptrdiff_t{taps.second} * channels;
    for (int channel = 0; channel < channels; ++channel) {
      const int sum = left[channel] * (warp_weight_one - taps.second_weight) +
                      right[channel] * taps.second_weight;
      *target++ = static_cast<uint8_t>((sum + half) >> (2 * warp_weight_bits));
    }
  }
}

}  // namespace

Image warp(const Image& image, Size size, Sampling across, Sampling down, uint8_t outside) {
  ensure(std::isfinite(across.start + across.step + down.start + down.step) && across.step >= 0,
         "finite positions that go from left to right");
  Image result(size.width, size.height, image.channels);
  std::vector<WarpTaps> columns(size.width);
  for (int x = 0; x < size.width; ++x) columns[x] = column_taps(across, x, image.width);
  const size_t channels = image.channels;
  const size_t begin = std::clamp(columns.front().first, 0, image.width) * channels;
  const size_t end = std::clamp(columns.back().second + 1, 0, image.width) * channels;
  const std::vector<uint8_t> blank(image.width * channels, outside);
  // With a pixel of the outside at either end.
  std::vector<uint16_t> padded(blank.size() + 2 * channels, outside * warp_weight_one);
  uint16_t* blended = padded.data() + channels;

  const auto row = [&](int y) { return y >= 0 && y < image.height ? image.row(y) : blank.data(); };
  const auto blend = channels == 1 ? warp_columns<1> : warp_columns<3>;
  for (int y = 0; y < size.height; ++y) {
    const WarpTaps taps = row_taps(down, y, image.height);
    warp_rows(row(taps.first) + begin, row(taps.second) + begin, taps.second_weight,
              blended + begin, end - begin);
    blend(blended, columns, result.row(y));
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
