// Rounds FP32 constants to FP16, and measures what that does to them.
#pragma once

#include "model/onnx/onnx_model.h"

namespace headroom {

// Infinite values and NaN, which FP16 holds as they are, count in none of these.
struct RoundingError {
  // This is the largest magnitude.
  float peak = 0;
  // This is the ratio of the values' power to the error's, up to `exact_snr_db`.
  double snr_db = 0;
  // This is true if any one value changes by more than 1%.
  bool loses_a_value = false;
};

inline constexpr double exact_snr_db = 120;

RoundingError measure_rounding(const OnnxTensor& tensor);

// Values that are too large become the largest finite one. Magnitudes below `least` become that.
OnnxTensor round_to_float16(const OnnxTensor& tensor, float least = 0);

std::vector<float> floats_of(const OnnxTensor& tensor);

}  // namespace headroom
