#include "media/image/opencv_resize.h"

#include "media/image/row_mixer.h"
#include "media/image/taps.h"
#include "media/image/vectorized.h"

namespace headroom {
namespace {

// OpenCV's weights have 11 bits.
constexpr int32_t opencv_one = 2048;

template <size_t count>
std::array<int16_t, count> rounded(const FixedTaps<count>& taps) {
  std::array<int16_t, count> weights{};
  for (size_t i = 0; i < count; ++i)
    weights[i] = static_cast<int16_t>(std::lrint(taps.weight[i] * opencv_one));
  return weights;
}

// The linear filter drops four bits between the passes, so that the second fits into 16.
HEADROOM_VECTORIZED void blend_rows(std::array<const int32_t*, 2> rows,
                                    std::array<int16_t, 2> weights, uint8_t* __restrict target,
                                    size_t width) {
  for (size_t x = 0; x < width; ++x) {
    const auto upper =
        static_cast<int16_t>((static_cast<int16_t>(rows[0][x] >> 4) * weights[0]) >> 16);
    const auto under =
        static_cast<int16_t>((static_cast<int16_t>(rows[1][x] >> 4) * weights[1]) >> 16);
    target[x] = static_cast<uint8_t>(static_cast<int16_t>(upper + under + 2) >> 2);
  }
}

HEADROOM_VECTORIZED void blend_rows(std::array<const int32_t*, 4> rows,
                                    std::array<int16_t, 4> weights, uint8_t* __restrict target,
                                    size_t width) {
  for (size_t x = 0; x < width; ++x) {
    int32_t sum = 1 << 21;
    for (size_t i = 0; i < rows.size(); ++i) sum += rows[i][x] * weights[i];
    target[x] = std::clamp(sum >> 22, 0, 255);
  }
}

template <size_t count, int32_t one = opencv_one>
AxisWeights opencv_weights(int source_size, int size, int first, int wanted) {
  AxisWeights all{count};
  all.taps.reserve(count * wanted);
  for (const auto& [index, weight] : fixed_taps<count>(source_size, size, first, wanted)) {
    for (size_t i = 0; i < count; ++i)
      all.taps.push_back({index[i], static_cast<int32_t>(std::lrint(weight[i] * one))});
  }
  return all;
}

template <size_t count>
Image resample(const Image& image, Size size, Window window) {
  Image result(window.size.width, window.size.height, image.channels);
  RowMixer mixer(opencv_weights<count>(image.width, size.width, window.left, result.width),
                 image.width, image.channels);
  const auto across = [&](int y, int32_t* sums) { mixer.mix(image.row(y), sums); };
  const auto rows = fixed_taps<count>(image.height, size.height, window.top, result.height);
  RowCache<int32_t, count> cache(mixer.length());
  for (int y = 0; y < result.height; ++y) {
    std::array<const int32_t*, count> sources{};
    for (size_t i = 0; i < count; ++i) sources[i] = cache.row(rows[y].index[i], across);
    blend_rows(sources, rounded(rows[y]), result.row(y),
               static_cast<size_t>(result.width) * result.channels);
  }
  return result;
}

}  // namespace

Image resize_as_opencv(const Image& image, Size size, Window window, bool cubic) {
  return (cubic ? resample<4> : resample<2>)(image, size, window);
}

Resampling plan_opencv_resize(Size image, Size size, Window window, std::string_view filter) {
  using enum Resampling::Rounding;
  const auto weights = filter == opencv_float   ? opencv_weights<2, AxisWeights::one>
                       : filter == opencv_cubic ? opencv_weights<4>
                                                : opencv_weights<2>;
  return {weights(image.width, size.width, window.left, window.size.width),
          weights(image.height, size.height, window.top, window.size.height),
          filter == opencv_float ? never : as_opencv};
}

}  // namespace headroom
