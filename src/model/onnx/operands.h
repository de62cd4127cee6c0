// The rules for shapes share these helpers. A rule that meets something unknown or impossible just
// throws, as `at` and `value` do, and its node then goes uncounted.
#pragma once

#include <stdexcept>

#include "model/onnx/static_tensor.h"

namespace headroom {

using StaticTensors = std::vector<StaticTensor>;

inline void require(bool holds) {
  if (!holds) throw std::domain_error("a node's inputs do not fit");
}

struct Operands {
  const OnnxNode& node;
  // An input that is left out is null.
  std::vector<const StaticTensor*> inputs;

  bool has(size_t index) const { return index < inputs.size() && inputs[index] != nullptr; }
  const StaticTensor& at(size_t index) const;
  const Shape& shape(size_t index) const { return at(index).shape.value(); }
  Shape integers(size_t index) const;
  // Returns an attribute that is a tensor or holds floats.
  StaticTensor attribute(std::string_view name) const;
  // Later opsets turned many attributes into inputs.
  Shape input_or(size_t index, const std::string& attribute, Shape usual = {}) const;
  // Returns one output with the first input's type.
  StaticTensors result(Shape shape) const { return {{at(0).type, std::move(shape)}}; }
};

// A negative axis counts from the end.
size_t axis_in(int64_t axis, size_t rank);
int64_t to_size(double value);
Shape broadcast(const Shape& a, const Shape& b);

using ShapeRule = StaticTensors (*)(const Operands&);
using ShapeRules = std::map<std::string, ShapeRule>;

// These return the rules for operators that compute, and for those that only move, pick or make
// elements.
ShapeRules compute_rules();
ShapeRules layout_rules();

// Returns the size of each of Einsum's letters.
std::map<char, int64_t> einsum_sizes(const Operands& in);

}  // namespace headroom
