// The field numbers are those of onnx.proto.
#include "model/onnx/nodes.h"

#include <algorithm>

#include "model/onnx/wire.h"

namespace headroom {
namespace {

bool is_sane(const Shape& shape) {
  return shape.size() <= max_rank && std::ranges::all_of(shape, [](int64_t size) {
           return size >= 0 && size <= max_axis_size;
         });
}

void append_raw(std::string_view bytes, DataType type, std::vector<double>& elements) {
  for (size_t at = 0; at + size_of(type) <= bytes.size(); at += size_of(type))
    elements.push_back(load_element(type, reinterpret_cast<const std::byte*>(bytes.data() + at)));
}

Value read_tensor(std::string_view tensor) {
  Value value{0, Shape()};
  for_each_field(tensor, [&](const WireField& field) {
    if (field.number == 1) WireReader::append_integers(field, *value.shape);
    if (field.number == 2) value.type = field.integer;
  });
  if (!is_sane(*value.shape)) throw WireError("a tensor has an impossible shape");
  const auto type = data_type_numbered(value.type);
  if (!type || value.size() > max_kept_elements) return value;
  std::vector<double> elements;
  Shape integers;
  for_each_field(tensor, [&](const WireField& field) {
    if (field.number == 4) append_raw(field.bytes, DataType::float32, elements);
    if (field.number == 10) append_raw(field.bytes, DataType::float64, elements);
    if (field.number == 9) append_raw(field.bytes, *type, elements);
    if ((field.number == 5 || field.number == 7) && !is_floating(*type))
      WireReader::append_integers(field, integers);
  });
  elements.insert(elements.end(), integers.begin(), integers.end());
  if (static_cast<double>(elements.size()) == value.size()) value.elements = std::move(elements);
  return value;
}

Attribute read_attribute(std::string_view message) {
  Attribute attribute;
  std::vector<double> floats;
  for_each_field(message, [&](const WireField& field) {
    if (field.number == 2 || field.number == 7) append_raw(field.bytes, DataType::float32, floats);
    if (field.number == 3 || field.number == 8)
      WireReader::append_integers(field, attribute.integers);
    if (field.number == 4) attribute.text = field.bytes.substr(0, 256);
    if (field.number == 5) attribute.tensor = read_tensor(field.bytes);
  });
  if (!floats.empty()) attribute.tensor = Value{1, Shape{std::ssize(floats)}, floats};
  // So that the product of any two fits. The ends of slices mean the same either way.
  for (int64_t& integer : attribute.integers)
    integer = std::clamp(integer, -max_axis_size, max_axis_size);
  return attribute;
}

NodeGraph read_graph(std::string_view message, int depth);

GraphNode read_node(std::string_view message, int depth) {
  GraphNode node;
  for_each_field(message, [&](const WireField& field) {
    if (field.number == 1) node.inputs.emplace_back(field.bytes);
    if (field.number == 2) node.outputs.emplace_back(field.bytes);
    if (field.number == 3) node.name = field.bytes;
    if (field.number == 4) node.type = field.bytes;
    if (field.number == 5) {
      node.attributes[text_field(field.bytes, 1)] = read_attribute(field.bytes);
      if (const auto body = find_field(field.bytes, 6))
        node.bodies.push_back(read_graph(body->bytes, depth + 1));
    }
    if (field.number == 7) node.domain = field.bytes;
  });
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
  return node;
}

Value read_declaration(std::string_view value_info) {
  const std::string tensor_type = text_field(text_field(value_info, 2), 1);
  Value value{find_field(tensor_type, 1).value_or(WireField()).integer};
  if (const auto shape = find_field(tensor_type, 2)) {
    Shape sizes;
    for_each_field(shape->bytes, [&](const WireField& axis) {
      const auto size = find_field(axis.bytes, 1);
      sizes.push_back(size ? size->integer : dynamic_axis);
    });
    if (is_sane(sizes)) value.shape = sizes;
  }
  return value;
}

NodeGraph read_graph(std::string_view message, int depth) {
  constexpr int max_depth = 64;
  if (depth > max_depth) throw WireError("its loops and branches nest too deeply");
  NodeGraph graph;
  for_each_field(message, [&](const WireField& field) {
    if (field.number == 1) graph.nodes.push_back(read_node(field.bytes, depth));
    if (field.number == 5)
      graph.initializers[text_field(field.bytes, 8)] = read_tensor(field.bytes);
    if (field.number == 11) graph.inputs.push_back(text_field(field.bytes, 1));
    if (field.number == 12) graph.outputs.push_back(text_field(field.bytes, 1));
    if (field.number == 12 || field.number == 13)
      graph.declared[text_field(field.bytes, 1)] = read_declaration(field.bytes);
  });
  return graph;
}

}  // namespace

double Value::size() const {
  double count = 1;
  for (const int64_t axis : shape.value()) count *= static_cast<double>(axis);
  return count;
}

int64_t GraphNode::integer(const std::string& key, int64_t usual) const {
  return integers(key, {usual}).at(0);
}

Shape GraphNode::integers(const std::string& key, Shape usual) const {
  const auto found = attributes.find(key);
  if (found == attributes.end() || found->second.integers.empty()) return usual;
  return found->second.integers;
}

std::string GraphNode::text(const std::string& key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? "" : found->second.text;
}

NodeGraph read_nodes(std::string_view model) {
  return read_graph(find_field(model, 7).value_or(WireField()).bytes, 0);
}

int bits_of_type(int64_t type) {
  if (const auto known = data_type_numbered(type)) return static_cast<int>(8 * size_of(*known));
  // 17 to 20 are the kinds of FP8, and 21 to 23 those of four bits.
  return type >= 17 && type <= 20 ? 8 : type >= 21 && type <= 23 ? 4 : 32;
}

bool is_float_type(int64_t type) {
  const auto known = data_type_numbered(type);
  return known && is_floating(*known);
}

}  // namespace headroom
