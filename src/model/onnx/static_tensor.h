// This holds what is known of an ONNX graph's tensors without running it.
#pragma once

#include "model/onnx/onnx_model.h"

namespace headroom {

// Past these, sizes are refused and contents are not kept. Shapes are worked out from short lists.
inline constexpr int64_t max_axis_size = INT32_MAX;
inline constexpr size_t max_rank = 16;
inline constexpr size_t max_kept_elements = 256;

struct StaticTensor {
  // The type is numbered as in ONNX, which has more types than a runtime's inputs can have.
  int64_t type = 0;
  std::optional<Shape> shape = {};
  std::optional<std::vector<double>> elements = {};

  double size() const;
};

// Throws an InputError if the tensor's shape is past the limits.
StaticTensor to_static(const OnnxTensor& constant);
// The result has a shape only if the declared one is fixed.
StaticTensor to_static(const OnnxValue& declared);
// Returns nothing unless the attribute is a tensor or holds floats.
std::optional<StaticTensor> to_static(const OnnxAttribute& attribute);

int bits_of_type(int64_t type);
bool is_float_type(int64_t type);

}  // namespace headroom
