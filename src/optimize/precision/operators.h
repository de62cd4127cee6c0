// This is what the FP16 conversion knows of ONNX's operators. An operator that it does not know,
// such as a TensorRT plug-in, is fed the types that it was fed before.
#pragma once

#include "model/onnx/onnx_model.h"

namespace headroom {

enum class OperatorRole {
  // It multiplies by weights, which is where FP16 saves most of the time.
  weighted,
  arithmetic,
  // It moves, picks or compares values, which adds no error and gains nothing from a cast.
  selecting,
  // It has no FP16 form, or FP16's 11 bits are too few for what it reads.
  precise,
};

struct OperatorTraits {
  OperatorRole role;
  // Bit N is set if input N has the type that the node computes in. The last bit stands for all
  // further inputs. The others, such as Resize's scales, keep their type.
  uint8_t data_inputs;
  // These are the outputs' types, of which the last stands for all further ones. 0 is the data's
  // type.
  std::vector<int64_t> output_types;

  bool is_data(size_t input) const {
    return ((data_inputs >> std::min<size_t>(input, 7)) & 1U) != 0;
  }
  int64_t output_type(size_t output) const {
    return output_types[std::min(output, output_types.size() - 1)];
  }
};

// Returns null for an operator that is not known.
const OperatorTraits* traits_of_operator(const OnnxNode& node);

// `types` are the names of ONNX's own operators.
bool is_any_of(const OnnxNode& node, std::initializer_list<std::string_view> types);

}  // namespace headroom
