#include "media/image/opencv_resize.h"

#include <cstring>

#include "media/image/taps.h"

namespace headroom {
namespace {

// OpenCV's weights have 11 bits.
constexpr float opencv_one = 2048;

template <size_t count>
std::array<int16_t, count> rounded(const FixedTaps<count>& taps) {
  std::array<int16_t, count> weights{};
  for (size_t i = 0; i < count; ++i)
    weights[i] = static_cast<int16_t>(std::lrint(taps.weight[i] * opencv_one));
  return weights;
}

// The linear filter drops four bits between the passes, so that the second fits into 16.
template <size_t count>
using Sum = std::conditional_t<count == 2, int16_t, int32_t>;

template <size_t count>
void blend_rows(std::array<const Sum<count>*, count> rows, std::array<int16_t, count> weights,
                uint8_t* target, size_t width) {
  for (size_t x = 0; x < width; ++x) {
    if constexpr (count == 2) {
      const auto upper = static_cast<int16_t>((rows[0][x] * weights[0]) >> 16);
      const auto under = static_cast<int16_t>((rows[1][x] * weights[1]) >> 16);
      target[x] = static_cast<uint8_t>(static_cast<int16_t>(upper + under + 2) >> 2);
    } else {
      int32_t sum = 1 << 21;
      for (size_t i = 0; i < count; ++i) sum += rows[i][x] * weights[i];
      target[x] = std::clamp(sum >> 22, 0, 255);
    }
  }
}

template <size_t count, size_t channels>
Image resample(const Image& image, Size size, Window window) {
  Image result(window.size.width, window.size.height, channels);
  auto columns = fixed_taps<count>(image.width, size.width, window.left, result.width);
  const auto rows = fixed_taps<count>(image.height, size.height, window.top, result.height);
  for (FixedTaps<count>& taps : columns) std::ranges::copy(rounded(taps), taps.weight.begin());

  // A pixel's channels are mixed as one vector of floats, which hold these sums exactly. Its spare
  // lanes reach into the next pixel, or into the room at the end.
  using Pixel [[gnu::vector_size(16)]] = float;
  const size_t length = columns.size() * channels;
  std::vector<float> source(image.width * channels + 3);
  std::vector<float> sums(length + 3);
  const auto across = [&](int y, Sum<count>* target) {
    std::copy_n(image.row(y), image.width * channels, source.begin());
    const float* levels = source.data();
    float* next = sums.data();
    for (const auto& [index, weight] : columns) {
      Pixel sum = {};
      for (size_t i = 0; i < count; ++i) {
        Pixel pixel;
        std::memcpy(&pixel, levels + index[i] * channels, sizeof pixel);
        sum += pixel * weight[i];
      }
      std::memcpy(next, &sum, sizeof sum);
      next += channels;
    }
    std::transform(sums.data(), next, target, [](float sum) {
      return static_cast<Sum<count>>(static_cast<int32_t>(sum) >> (count == 2 ? 4 : 0));
    });
  };
  RowCache<Sum<count>, count> cache(result.width * channels);
  for (int y = 0; y < result.height; ++y) {
    std::array<const Sum<count>*, count> sources{};
    for (size_t i = 0; i < count; ++i) sources[i] = cache.row(rows[y].index[i], across);
    blend_rows<count>(sources, rounded(rows[y]), result.row(y), result.width * channels);
  }
  return result;
}

template <size_t count>
AxisWeights opencv_weights(int source_size, int size, int first, int wanted) {
  AxisWeights all{count};
  for (const auto& [index, weight] : fixed_taps<count>(source_size, size, first, wanted)) {
    for (size_t i = 0; i < count; ++i)
      all.taps.push_back(
          {index[i], static_cast<int32_t>(std::lrint(weight[i] * AxisWeights::one))});
  }
  return all;
}

}  // namespace

#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
[[gnu::target_clones("avx2", "default"), gnu::flatten]]
#endif
Image resize_as_opencv(const Image& image, Size size, Window window, bool cubic) {
  if (image.channels == 1)
    return cubic ? resample<4, 1>(image, size, window) : resample<2, 1>(image, size, window);
  return cubic ? resample<4, 3>(image, size, window) : resample<2, 3>(image, size, window);
}

void resize_unrounded(const Image& image, int channel, std::span<const float, 256> values,
                      Size size, Window window, float* target, int64_t stride) {
  const auto columns = fixed_taps<2>(image.width, size.width, window.left, window.size.width);
  const auto across = [&](int y, float* row) {
    const uint8_t* source = image.row(y) + channel;
    const auto channels = static_cast<size_t>(image.channels);
    for (const auto& [index, weight] : columns) {
      *row++ = values[source[index[0] * channels]] * weight[0] +
               values[source[index[1] * channels]] * weight[1];
    }
  };
  RowCache<float, 2> cache(columns.size());
  for (const auto [index, weight] :
       fixed_taps<2>(image.height, size.height, window.top, window.size.height)) {
    const float* upper = cache.row(index[0], across);
    const float* under = cache.row(index[1], across);
    for (size_t x = 0; x < columns.size(); ++x)
      target[x] = upper[x] * weight[0] + under[x] * weight[1];
    target += stride;
  }
}

Resampling plan_opencv_resize(Size image, Size size, Window window, std::string_view filter) {
  using enum Resampling::Rounding;
  const auto weights = filter == opencv_cubic ? opencv_weights<4> : opencv_weights<2>;
  return {weights(image.width, size.width, window.left, window.size.width),
          weights(image.height, size.height, window.top, window.size.height),
          filter == opencv_float ? never : at_the_end};
}

}  // namespace headroom
