// Two waveforms that sound alike may differ in every sample, and in length: rounding moves a
// phoneme's end by a frame, and shifts all that follows. So their spectra are compared.
#pragma once

#include "base/tensor.h"
#include "record/optimization.h"

namespace headroom {

// Returns the mean distance in dB between the two sounds' spectra, where their times are best
// aligned. Loudness plays no part.
double spectral_distance_db(const Tensor& expected, const Tensor& found);

class SoundChanges {
 public:
  void add(const Tensor& expected, const Tensor& found);
  void write(Fidelity& fidelity) const;

 private:
  std::vector<double> distances_db_;
  int64_t changed_count_ = 0;
  int64_t non_finite_count_ = 0;
};

}  // namespace headroom
