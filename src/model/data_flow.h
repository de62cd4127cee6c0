// Tells what each of a graph's inputs is for, and which outputs can change their order, without
// running it.
#pragma once

#include <optional>
#include <vector>

#include "base/files.h"

namespace headroom {

struct InputFlow {
  std::string name;
  // Names the first operator whose shape or number of rounds follows from the input's values.
  std::optional<std::string> controls = {};
  // Layers with weights, or a loop, come after such an operator.
  bool controls_work = false;
  // Its sign reaches a logarithm, a root or a divisor.
  bool must_be_positive = false;
  // These are the input and the axis that it cuts short, if the graph shows that it is a length.
  std::optional<std::pair<std::string, int64_t>> length_of = {};
};

struct DataFlow {
  std::vector<InputFlow> inputs;
  // This tells for each output whether rounding or chance can reorder it or change its size. Top-k,
  // NMS and random numbers do so.
  std::vector<bool> is_unaligned;
};

// Follows the values through the graph that a model is, or was made from.
DataFlow read_data_flow(const fs::path& source_graph);

}  // namespace headroom
