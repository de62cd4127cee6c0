#include "model/onnx/operands.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace headroom {

const StaticTensor& Operands::at(size_t index) const {
  require(has(index));
  return *inputs[index];
}

Shape Operands::integers(size_t index) const {
  Shape integers;
  for (const double element : at(index).elements.value()) {
    require(!std::isnan(element));
    integers.push_back(
        static_cast<int64_t>(std::clamp<double>(element, -max_axis_size, max_axis_size)));
  }
  return integers;
}

StaticTensor Operands::attribute(std::string_view name) const {
  const OnnxAttribute* found = node.find(name);
  require(found != nullptr);
  return to_static(*found).value();
}

Shape Operands::input_or(size_t index, const std::string& attribute, Shape usual) const {
  return has(index) ? integers(index) : node.integers(attribute, std::move(usual));
}

size_t axis_in(int64_t axis, size_t rank) {
  const int64_t from_start = axis < 0 ? axis + static_cast<int64_t>(rank) : axis;
  require(from_start >= 0 && std::cmp_less(from_start, rank));
  return from_start;
}

int64_t to_size(double value) {
  require(value >= 0 && value <= max_axis_size);
  return static_cast<int64_t>(value);
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[result.size() - shorter.size() + i];
    require(size == shorter[i] || size == 1 || shorter[i] == 1);
    if (size == 1) size = shorter[i];
  }
  return result;
}

}  // namespace headroom
