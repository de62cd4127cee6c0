#include "optimize/precision/rounding.h"

#include <cstring>

#include "base/float16.h"

namespace headroom {
namespace {

// Tensors in an ONNX file are not aligned.
template <typename Visit>
void for_each_float(const OnnxTensor& tensor, const Visit& visit) {
  for (size_t at = 0; at < tensor.data.size(); at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, tensor.data.data() + at, sizeof value);
    visit(value);
  }
}

uint16_t saturate_to_float16(float value, float least) {
  if (!std::isfinite(value)) return to_float16(value);
  return to_float16(std::copysign(std::clamp(std::abs(value), least, float16_max), value));
}

}  // namespace

RoundingError measure_rounding(const OnnxTensor& tensor) {
  RoundingError result;
  double signal = 0;
  double noise = 0;
  for_each_float(tensor, [&](float value) {
    if (!std::isfinite(value)) return;
    const float magnitude = std::abs(value);
    const double error = from_float16(saturate_to_float16(magnitude, 0)) - magnitude;
    signal += static_cast<double>(value) * value;
    noise += error * error;
    result.peak = std::max(result.peak, magnitude);
    result.loses_a_value |= std::abs(error) > 0.01 * magnitude;
  });
  result.snr_db =
      noise > 0 ? std::min(10 * std::log10(signal / noise), exact_snr_db) : exact_snr_db;
  return result;
}

OnnxTensor round_to_float16(const OnnxTensor& tensor, float least) {
  std::string bytes(tensor.data.size() / 2, '\0');
  char* next = bytes.data();
  for_each_float(tensor, [&](float value) {
    const uint16_t half = saturate_to_float16(value, least);
    std::memcpy(next, &half, sizeof half);
    next += sizeof half;
  });
  OnnxTensor rounded{tensor.name, onnx_float16, tensor.shape};
  rounded.set_data(std::move(bytes));
  return rounded;
}

std::vector<float> floats_of(const OnnxTensor& tensor) {
  std::vector<float> values;
  for_each_float(tensor, [&](float value) { values.push_back(value); });
  return values;
}

}  // namespace headroom
