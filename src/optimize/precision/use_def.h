// Tells for each tensor of a model in normal form its type, what makes it and what reads it.
#pragma once

#include <unordered_map>

#include "optimize/precision/operators.h"

namespace headroom {

struct TensorUse {
  OnnxNode* node;
  size_t input;
};

struct TensorDef {
  // A sequence has the negative of its elements' type.
  int64_t type = 0;
  // An input of a graph has neither a maker nor a constant.
  OnnxNode* maker = nullptr;
  const OnnxTensor* constant = nullptr;
  std::vector<TensorUse> uses;
  // This is true for an output of the main graph, of a branch or of a loop's body.
  bool is_output = false;
};

// It points into the model, so it is of no use once nodes or initializers were added or removed.
class UseDef {
 public:
  explicit UseDef(OnnxModel& model);

  // Lists the nodes of all graphs, each after those that make its inputs.
  const std::vector<OnnxNode*>& nodes() const { return nodes_; }
  // Nothing is known of a name that the model lacks.
  const TensorDef& operator[](const std::string& tensor) const;

  // Returns the type that a known operator computes in, or 0.
  int64_t data_type(const OnnxNode& node) const;
  // Lists the FP32 inputs that must be FP16 if the node is to compute in FP16.
  std::vector<size_t> float_inputs(const OnnxNode& node) const;

 private:
  void add_body(OnnxBody& body);
  void add_node(OnnxNode& node);
  int64_t output_type(const OnnxNode& node, size_t output) const;
  int64_t input_type(const OnnxNode& node, size_t input) const;

  std::vector<OnnxNode*> nodes_;
  std::unordered_map<std::string, TensorDef> tensors_;
};

}  // namespace headroom
