#include "media/image/row_mixer.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "media/image/vectorized.h"

namespace headroom {
namespace {

constexpr size_t shuffle_bytes = sizeof RowMixer::Shuffle::picks;

HEADROOM_VECTORIZED void line_up(const uint8_t* row, std::span<const RowMixer::Shuffle> shuffles,
                                 uint8_t* __restrict levels) {
  using Bytes [[gnu::vector_size(shuffle_bytes)]] = uint8_t;
#pragma GCC unroll 4
  for (const RowMixer::Shuffle& shuffle : shuffles) {
    Bytes bytes;
    Bytes picks;
    std::memcpy(&bytes, row + shuffle.source, shuffle_bytes);
    std::memcpy(&picks, shuffle.picks.data(), shuffle_bytes);
#ifdef __clang__
    bytes = __builtin_shufflevector(bytes, picks);
#else
    bytes = __builtin_shuffle(bytes, picks);
#endif
    std::memcpy(levels + shuffle.target, &bytes, shuffle_bytes);
  }
}

HEADROOM_VECTORIZED void sum_taps(const uint8_t* levels, std::span<const int32_t> weights,
                                  size_t length, int32_t* __restrict target) {
  for (size_t start = 0; start < length; start += lanes) {
    // GCC 11 takes longer to clear an array than to do all the rest.
    std::array<int32_t, lanes> sums;  // NOLINT(*-member-init)
    for (size_t i = 0; i < lanes; ++i) sums[i] = levels[start + i] * weights[start + i];
    for (size_t at = start + length; at < weights.size(); at += length) {
      for (size_t i = 0; i < lanes; ++i) sums[i] += levels[at + i] * weights[at + i];
    }
    for (size_t i = 0; i < lanes; ++i) target[start + i] = sums[i];
  }
}

}  // namespace

RowMixer::RowMixer(const AxisWeights& columns, int width, int channels)
    : row_bytes_(static_cast<size_t>(width) * channels),
      length_(whole_lanes(columns.taps.size() / columns.taps_each * channels)),
      weights_(length_ * columns.taps_each),
      levels_(weights_.size() + shuffle_bytes) {
  const size_t last_source = std::max(row_bytes_, shuffle_bytes) - shuffle_bytes;
  for (int tap = 0; tap < columns.taps_each; ++tap) {
    size_t target = tap * length_;
    for (size_t i = tap; i < columns.taps.size(); i += columns.taps_each, target += channels) {
      const auto [index, weight] = columns.taps[i];
      if (weight == 0) continue;
      const size_t source = static_cast<size_t>(index) * channels;
      const auto reaches = [&](size_t from, size_t pixel) {
        return pixel >= from && pixel + channels <= from + shuffle_bytes;
      };
      if (shuffles_.empty() || !reaches(shuffles_.back().source, source) ||
          !reaches(shuffles_.back().target, target)) {
        shuffles_.push_back(
            {static_cast<uint32_t>(std::min(source, last_source)), static_cast<uint32_t>(target)});
      }
      Shuffle& shuffle = shuffles_.back();
      for (int channel = 0; channel < channels; ++channel) {
        shuffle.picks[target + channel - shuffle.target] = source + channel - shuffle.source;
        weights_[target + channel] = weight;
      }
    }
  }
}

void RowMixer::mix(const uint8_t* row, int32_t* sums) {
  std::array<uint8_t, shuffle_bytes> padded{};
  if (row_bytes_ < shuffle_bytes) {
    std::copy_n(row, row_bytes_, padded.begin());
    row = padded.data();
  }
  line_up(row, shuffles_, levels_.data());
  sum_taps(levels_.data(), weights_, length_, sums);
}

}  // namespace headroom
