// Resamples a row of pixels along its length. Shuffles first line up the bytes that each tap reads,
// so that the sums can be made in vectors.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "media/image/resampling.h"

namespace headroom {

class RowMixer {
 public:
  // The weights may have any scale at which the sums fit. The rows have `width` pixels.
  RowMixer(const AxisWeights& columns, int width, int channels);

  // There is a sum for each channel of each column, and then zeros up to a multiple of `lanes`.
  size_t length() const { return length_; }
  void mix(const uint8_t* row, int32_t* sums);

  // Each byte from `target` on is the one that lies `picks` past `source`.
  struct Shuffle {
    uint32_t source = 0;
    uint32_t target = 0;
    std::array<uint8_t, 16> picks = {};
  };

 private:
  size_t row_bytes_;
  size_t length_;
  std::vector<Shuffle> shuffles_;
  // These two have a line as long as the sums for each tap.
  std::vector<int32_t> weights_;
  std::vector<uint8_t> levels_;
};

}  // namespace headroom
