// An ONNX graph's nodes and what is known of its tensors, for counting its work.
#pragma once

#include <map>

#include "base/tensor.h"

namespace headroom {

// Past these, sizes are refused and contents are not kept. Shapes are worked out from short lists.
inline constexpr int64_t max_axis_size = INT32_MAX;
inline constexpr size_t max_rank = 16;
inline constexpr size_t max_kept_elements = 256;

struct Value {
  // Numbered as in ONNX, which has more types than a runtime's inputs can have.
  int64_t type = 0;
  std::optional<Shape> shape = {};
  std::optional<std::vector<double>> elements = {};

  double size() const;
};

struct Attribute {
  std::vector<int64_t> integers;
  std::string text;
  std::optional<Value> tensor;
};

struct NodeGraph;

struct GraphNode {
  std::string name;
  std::string type;
  std::string domain;
  // One that is left out is "".
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
  // The graphs inside a loop or a branch.
  std::vector<NodeGraph> bodies;

  int64_t integer(const std::string& key, int64_t usual) const;
  // The attribute's list, or `usual`.
  Shape integers(const std::string& key, Shape usual = {}) const;
  std::string text(const std::string& key) const;
};

struct NodeGraph {
  // In an order in which they can run.
  std::vector<GraphNode> nodes;
  std::map<std::string, Value> initializers;
  // What the file says of other tensors. A shape is there only if it is fixed.
  std::map<std::string, Value> declared;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// Throws WireError, also if loops and branches nest more than 64 deep.
NodeGraph read_nodes(std::string_view model);

int bits_of_type(int64_t type);
bool is_float_type(int64_t type);

}  // namespace headroom
