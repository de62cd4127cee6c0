// What the rules for shapes share. A rule that meets something unknown or impossible just throws,
// as `at` and `value` do, and its node then goes uncounted.
#pragma once

#include <stdexcept>

#include "model/onnx/nodes.h"

namespace headroom {

inline constexpr auto int64 = static_cast<int64_t>(DataType::int64);

using Values = std::vector<Value>;

inline void require(bool holds) {
  if (!holds) throw std::domain_error("a node's inputs do not fit");
}

struct Operands {
  const GraphNode& node;
  // Null where one is left out.
  std::vector<const Value*> inputs;

  bool has(size_t index) const { return index < inputs.size() && inputs[index] != nullptr; }
  const Value& at(size_t index) const;
  const Shape& shape(size_t index) const { return at(index).shape.value(); }
  Shape integers(size_t index) const;
  // Later opsets turned many attributes into inputs.
  Shape input_or(size_t index, const std::string& attribute, Shape usual = {}) const;
  // An output with the first input's type.
  Values result(Shape shape) const { return {{at(0).type, std::move(shape)}}; }
};

// A negative axis counts from the end.
size_t axis_in(int64_t axis, size_t rank);
int64_t to_size(double value);
Shape broadcast(const Shape& a, const Shape& b);

using ShapeRule = Values (*)(const Operands&);
using ShapeRules = std::map<std::string, ShapeRule>;

// Of operators that compute, and of those that only move, pick or make elements.
ShapeRules compute_rules();
ShapeRules layout_rules();

// Einsum's letters, with the size of each.
std::map<char, int64_t> einsum_sizes(const Operands& in);

}  // namespace headroom
