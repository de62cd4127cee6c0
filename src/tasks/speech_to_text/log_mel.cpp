#include "tasks/speech_to_text/log_mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "media/image/vectorized.h"

namespace headroom {
namespace {

// A frame has 400 samples. Folding it about its middle leaves half of them for the cosines and half
// for the sines. Summing its even and its odd samples apart then gives two frequencies at once.
constexpr int64_t half_frame = 200;
constexpr size_t terms = half_frame / 2;
constexpr float least_power = 1e-10F;
constexpr float decades_kept = 8;

// Holds one value for each of several frames, which are transformed side by side.
using Frames = std::array<float, lanes>;

HEADROOM_VECTORIZED Frames weighted_sum(const Frames* rows, const float* weights, size_t count) {
  Frames sum{};
  for (size_t row = 0; row < count; ++row) {
    for (size_t lane = 0; lane < lanes; ++lane) sum[lane] += weights[row] * rows[row][lane];
  }
  return sum;
}

// Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic from there.
double hertz_of(double mel) {
  return mel < 15 ? mel * 200 / 3 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

}  // namespace

LogMel::LogMel(int64_t bins) {
  constexpr double turn = std::numbers::pi / half_frame;
  for (int n = 0; n <= half_frame; ++n)
    window_.push_back(static_cast<float>(0.5 - 0.5 * std::cos(turn * n)));
  // The middle sample is folded onto itself.
  window_.back() /= 2;
  for (int frequency = 0; frequency <= half_frame / 2; ++frequency) {
    for (int n = 1; n <= half_frame; ++n) {
      waves_[n % 2].push_back(static_cast<float>(std::cos(turn * frequency * n)));
      waves_[2 + n % 2].push_back(static_cast<float>(std::sin(turn * frequency * n)));
    }
  }
  constexpr double highest = whisper_sample_rate / 2.0;
  const double step =
      (15 + 27 * std::log(highest / 1000) / std::log(6.4)) / static_cast<double>(bins + 1);
  for (int bin = 0; bin < bins; ++bin) {
    const double low = hertz_of(step * bin);
    const double peak = hertz_of(step * (bin + 1));
    const double high = hertz_of(step * (bin + 2));
    Filter& filter = filters_.emplace_back();
    for (int frequency = 0; frequency <= half_frame; ++frequency) {
      const double hertz = highest * frequency / half_frame;
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      if (height <= 0) continue;
      if (filter.weights.empty()) filter.first = frequency;
      filter.weights.push_back(static_cast<float>(height * 2 / (high - low)));
    }
  }
}

Spectrogram LogMel::of(std::span<const float> samples, int64_t least_frames) const {
  const int64_t count = std::ssize(samples);
  const int64_t length = std::max(count, least_frames * samples_per_mel_frame);
  const int64_t frames = length / samples_per_mel_frame;
  float peak = std::log10(least_power);
  std::vector<float> values(filters_.size() * frames, peak);
  // The frames after these hold only the padding.
  const int64_t heard = std::min(frames, (count + half_frame) / samples_per_mel_frame + 1);
  std::vector<float> block(lanes * samples_per_mel_frame + 2 * half_frame);
  std::array<std::array<Frames, terms>, 4> folded{};
  std::array<Frames, half_frame + 1> power{};

  for (int64_t first = 0; first < heard; first += lanes) {
    for (int64_t i = 0; i < std::ssize(block); ++i) {
      // The recording is mirrored at both ends.
      const int64_t at = std::abs(first * samples_per_mel_frame - half_frame + i);
      const int64_t mirrored = std::min(at, 2 * (length - 1) - at);
      block[i] = mirrored >= 0 && mirrored < count ? samples[mirrored] : 0;
    }
    for (size_t n = 1; n <= half_frame; ++n) {
      for (size_t lane = 0; lane < lanes; ++lane) {
        const float* frame = &block[lane * samples_per_mel_frame];
        folded[n % 2][(n - 1) / 2][lane] = window_[n] * (frame[n] + frame[2 * half_frame - n]);
        folded[2 + n % 2][(n - 1) / 2][lane] = window_[n] * (frame[n] - frame[2 * half_frame - n]);
      }
    }
    for (size_t frequency = 0; frequency <= half_frame / 2; ++frequency) {
      const auto sum = [&](size_t part) {
        return weighted_sum(folded[part].data(), &waves_[part][frequency * terms], terms);
      };
      const std::array<Frames, 4> sums = {sum(0), sum(1), sum(2), sum(3)};
      for (const auto& [at, sign] : {std::pair(frequency, 1.F), {half_frame - frequency, -1.F}}) {
        for (size_t lane = 0; lane < lanes; ++lane) {
          const float real = sums[0][lane] + sign * sums[1][lane];
          const float imaginary = sums[2][lane] + sign * sums[3][lane];
          power[at][lane] = real * real + imaginary * imaginary;
        }
      }
    }
    for (size_t bin = 0; bin < filters_.size(); ++bin) {
      const auto& [lowest, weights] = filters_[bin];
      const Frames mel = weighted_sum(&power[lowest], weights.data(), weights.size());
      for (int64_t lane = 0; lane < std::min<int64_t>(lanes, heard - first); ++lane) {
        const float level = std::log10(std::max(mel[lane], least_power));
        values[bin * frames + first + lane] = level;
        peak = std::max(peak, level);
      }
    }
  }
  for (float& value : values) value = (std::max(value, peak - decades_kept) + 4) / 4;
  return {frames, std::move(values)};
}

}  // namespace headroom
