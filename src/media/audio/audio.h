// Sound passes between datasets, pipelines and flow nodes in this one form.
#pragma once

#include <vector>

namespace headroom {

// Holds one channel, whose samples go from -1 to 1 at full scale.
struct Audio {
  std::vector<float> samples = {};
  int sample_rate = 0;

  double seconds() const { return static_cast<double>(samples.size()) / sample_rate; }
};

inline constexpr int least_sample_rate = 1000;
inline constexpr int most_sample_rate = 768'000;

// Returns the same sound at another rate, as soxr's high quality gives it, which is librosa's
// default. Audio that has this rate already is only copied.
Audio resample(const Audio& audio, int sample_rate);

}  // namespace headroom
