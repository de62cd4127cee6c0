// Whisper hears a log-mel spectrogram. This gives that of transformers' WhisperFeatureExtractor.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace headroom {

inline constexpr int whisper_sample_rate = 16'000;
inline constexpr int64_t samples_per_mel_frame = 160;

// Holds a row of `frames` values for each bin.
struct Spectrogram {
  int64_t frames = 0;
  std::vector<float> values = {};
};

class LogMel {
 public:
  explicit LogMel(int64_t bins);

  // A recording of fewer than `least_frames` is first padded with silence.
  Spectrogram of(std::span<const float> samples, int64_t least_frames) const;

 private:
  // A triangle of weights starts at the frequency `first`.
  struct Filter {
    size_t first = 0;
    std::vector<float> weights = {};
  };

  std::vector<float> window_;
  // These hold the cosines and then the sines, each of the even samples and then of the odd ones.
  std::array<std::vector<float>, 4> waves_;
  std::vector<Filter> filters_;
};

}  // namespace headroom
