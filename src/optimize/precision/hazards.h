// Finds the layers whose values FP16 cannot hold.
#pragma once

#include "optimize/precision/ranges.h"
#include "optimize/precision/rounding.h"
#include "optimize/precision/use_def.h"

namespace headroom {

enum class Hazard {
  overflow,
  underflow,
  // It sums squares, which overflow from inputs of 256 on, whatever the samples showed.
  squares,
  constant,
};

// Maps the name of each FP32 constant to what rounding does to it.
using RoundingErrors = std::unordered_map<std::string, RoundingError>;

RoundingErrors measure_constants(const OnnxModel& model);

// Both the maker and the readers of a tensor that FP16 cannot hold are among these.
std::unordered_map<const OnnxNode*, Hazard> find_hazards(const UseDef& flow,
                                                         const TensorPeaks& peaks,
                                                         const RoundingErrors& constants);

// Returns whether an error in that input is multiplied into the result. One in a bias is only
// added.
bool is_factor(const OnnxNode& node, size_t input);

}  // namespace headroom
