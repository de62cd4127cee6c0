// Removes the freedoms of ONNX that every later pass would otherwise have to allow for.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "model/onnx/onnx_model.h"

namespace headroom {

// Afterwards nodes are in an order in which they can run, every node and tensor has a name that is
// unique in the whole model, and constants are initializers and no inputs.
void normalize(OnnxModel& model);

// Returns the node's inputs, and every tensor that its branches or its body read.
Texts tensors_read_by(const OnnxNode& node);

// Hands out names that differ from each other.
class UniqueNames {
 public:
  UniqueNames() = default;
  // The names of the graph's nodes and tensors count as taken.
  explicit UniqueNames(const OnnxBody& graph);

  // Returns `wanted`, with a number after it if it is taken.
  std::string take(const std::string& wanted);

 private:
  // Each name maps to the last number that was put after it.
  std::unordered_map<std::string, int64_t> taken_;
};

}  // namespace headroom
