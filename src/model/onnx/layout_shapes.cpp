// The shapes that come of making, moving and picking elements. Short lists keep their contents.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/onnx/operands.h"

namespace headroom {
namespace {

double product(std::span<const int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
}

StaticTensor list_of(const Shape& integers) {
  return {onnx_int64, Shape{std::ssize(integers)},
          std::vector<double>(integers.begin(), integers.end())};
}

// The same elements in another shape.
StaticTensors viewed_as(const Operands& in, Shape shape) {
  require(product(shape) == in.at(0).size());
  return {{in.at(0).type, std::move(shape), in.at(0).elements}};
}

StaticTensors filled(int64_t type, const Shape& shape, std::optional<double> element) {
  StaticTensor out{type, shape};
  if (element && out.size() >= 0 && out.size() <= max_kept_elements)
    out.elements.emplace(static_cast<size_t>(out.size()), *element);
  return {out};
}

StaticTensors constant(const Operands& in) {
  require(in.node.attributes.size() == 1);
  const std::string& key = in.node.attributes[0].name;
  StaticTensor out =
      key.starts_with("value_int") ? list_of(in.node.integers(key)) : in.attribute(key);
  if (key == "value_int" || key == "value_float") out.shape = Shape();
  return {out};
}

StaticTensors constant_of_shape(const Operands& in) {
  const StaticTensor value = in.node.find("value") == nullptr
                                 ? StaticTensor{onnx_float32, Shape{1}, {{0.0}}}
                                 : in.attribute("value");
  return filled(value.type, in.integers(0),
                value.elements ? value.elements->at(0) : std::optional<double>());
}

StaticTensors shape_of(const Operands& in) {
  const Shape& shape = in.shape(0);
  if (in.node.type == "Size") return filled(onnx_int64, {}, in.at(0).size());
  const auto place = [&](const char* key, int64_t usual) {
    const int64_t axis = in.node.integer(key, usual);
    return shape.begin() +
           std::clamp<int64_t>(axis < 0 ? axis + std::ssize(shape) : axis, 0, std::ssize(shape));
  };
  return {
      list_of({place("start", 0), std::max(place("start", 0), place("end", std::ssize(shape)))})};
}

StaticTensors range(const Operands& in) {
  const auto scalar = [&](size_t index) { return in.at(index).elements.value().at(0); };
  const int64_t count = to_size(std::max(std::ceil((scalar(1) - scalar(0)) / scalar(2)), 0.0));
  StaticTensors out = filled(in.at(0).type, {count}, 0);
  for (int64_t i = 0; out[0].elements && i < count; ++i)
    (*out[0].elements)[i] = scalar(0) + static_cast<double>(i) * scalar(2);
  return out;
}

StaticTensors identity(const Operands& in) { return {in.at(0)}; }

StaticTensors cast(const Operands& in) {
  StaticTensor out = in.at(0);
  out.type = in.node.type == "CastLike" ? in.at(1).type : in.node.integer("to", 0);
  if (out.elements && !is_float_type(out.type)) {
    for (double& element : *out.elements) element = std::trunc(element);
  }
  return {out};
}

StaticTensors reshape(const Operands& in) {
  Shape out = in.input_or(1, "shape");
  for (size_t i = 0; i < out.size(); ++i) {
    if (out[i] == 0 && in.node.integer("allowzero", 0) == 0) out[i] = in.shape(0).at(i);
  }
  if (auto* open = find_in(out, -1)) *open = to_size(in.at(0).size() / -product(out));
  return viewed_as(in, out);
}

StaticTensors flatten(const Operands& in) {
  const std::span<const int64_t> shape = in.shape(0);
  const int64_t given = in.node.integer("axis", 1);
  const size_t axis = given == std::ssize(shape) ? shape.size() : axis_in(given, shape.size());
  return viewed_as(in,
                   {to_size(product(shape.first(axis))), to_size(product(shape.subspan(axis)))});
}

StaticTensors squeeze(const Operands& in) {
  Shape out = in.shape(0);
  const Shape axes = in.input_or(1, "axes");
  for (const int64_t axis : axes) out[axis_in(axis, out.size())] = -1;
  std::erase(out, axes.empty() ? 1 : -1);
  return viewed_as(in, out);
}

StaticTensors unsqueeze(const Operands& in) {
  const Shape axes = in.input_or(1, "axes");
  Shape out(in.shape(0).size() + axes.size(), -1);
  for (const int64_t axis : axes) out[axis_in(axis, out.size())] = 1;
  size_t next = 0;
  for (int64_t& size : out) size = size < 0 ? in.shape(0).at(next++) : size;
  return viewed_as(in, out);
}

StaticTensors transpose(const Operands& in) {
  const Shape& shape = in.shape(0);
  Shape out(shape.rbegin(), shape.rend());
  const Shape order = in.node.integers("perm");
  for (size_t i = 0; i < order.size(); ++i) out.at(i) = shape[axis_in(order[i], shape.size())];
  StaticTensors result = in.result(out);
  // Exporters reorder a padding's sizes this way.
  if (const auto& elements = in.at(0).elements;
      elements && shape.size() == 2 && order != Shape{0, 1}) {
    auto& moved = result[0].elements.emplace();
    for (int64_t i = 0; i < std::ssize(*elements); ++i)
      moved.push_back(elements->at(i % shape[0] * shape[1] + i / shape[0]));
  }
  return result;
}

StaticTensors concat(const Operands& in) {
  StaticTensor out = in.at(0);
  const size_t axis = axis_in(in.node.integer("axis", 0), in.shape(0).size());
  for (size_t i = 1; i < in.inputs.size(); ++i) {
    (*out.shape)[axis] += in.shape(i).at(axis);
    const auto& more = in.at(i).elements;
    if (!more || axis != 0 || out.size() > max_kept_elements) out.elements.reset();
    if (out.elements) out.elements->insert(out.elements->end(), more->begin(), more->end());
  }
  return {out};
}

// Keeps some rows of the first axis.
void take_rows(StaticTensor& out, const StaticTensor& from, const Shape& rows) {
  if (!from.elements || out.size() > max_kept_elements) return;
  const auto width =
      static_cast<size_t>(to_size(product(std::span(from.shape.value()).subspan(1))));
  std::vector<double> elements;
  for (const int64_t row : rows) {
    for (size_t i = 0; i < width; ++i)
      elements.push_back(from.elements->at(axis_in(row, from.shape->at(0)) * width + i));
  }
  out.elements = std::move(elements);
}

StaticTensors split_up(const Operands& in) {
  const size_t axis = axis_in(in.node.integer("axis", 0), in.shape(0).size());
  const int64_t parts = std::ssize(in.node.outputs);
  const int64_t whole = in.shape(0)[axis];
  const Shape sizes = in.input_or(1, "split");
  StaticTensors out;
  for (int64_t part = 0, taken = 0; part < parts; ++part) {
    StaticTensor& piece = out.emplace_back(StaticTensor{in.at(0).type, in.shape(0)});
    const int64_t size =
        sizes.empty() ? std::min((whole + parts - 1) / parts, whole - taken) : sizes.at(part);
    (*piece.shape)[axis] = size;
    if (axis == 0 && size == 1) take_rows(piece, in.at(0), {taken});
    taken += size;
  }
  return out;
}

StaticTensors slice(const Operands& in) {
  const Shape starts = in.input_or(1, "starts");
  const Shape ends = in.input_or(2, "ends");
  const Shape axes = in.input_or(3, "axes");
  const Shape steps = in.input_or(4, "steps", Shape(starts.size(), 1));
  StaticTensor out{in.at(0).type, in.shape(0)};
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis =
        axis_in(axes.empty() ? static_cast<int64_t>(i) : axes.at(i), out.shape->size());
    const int64_t size = (*out.shape)[axis];
    const int64_t step = steps.at(i);
    require(step != 0);
    const auto place = [&](int64_t index) {
      return std::clamp<int64_t>(index < 0 ? index + size : index, step > 0 ? 0 : -1,
                                 step > 0 ? size : size - 1);
    };
    const int64_t first = place(starts[i]);
    const int64_t count =
        std::max<int64_t>((place(ends.at(i)) - first + step + (step > 0 ? -1 : 1)) / step, 0);
    (*out.shape)[axis] = count;
    if (starts.size() > 1 || axis != 0 || std::cmp_greater(count, max_kept_elements)) continue;
    Shape rows;
    for (int64_t row = 0; row < count; ++row) rows.push_back(first + row * step);
    take_rows(out, in.at(0), rows);
  }
  return {out};
}

StaticTensors gather(const Operands& in) {
  StaticTensor out{in.at(0).type, in.shape(0)};
  const size_t axis = axis_in(in.node.integer("axis", 0), out.shape->size());
  const auto place = out.shape->erase(out.shape->begin() + static_cast<ptrdiff_t>(axis));
  out.shape->insert(place, in.shape(1).begin(), in.shape(1).end());
  if (axis == 0 && in.at(1).elements) take_rows(out, in.at(0), in.integers(1));
  return {out};
}

StaticTensors gather_elements(const Operands& in) { return in.result(in.shape(1)); }

StaticTensors gather_nd(const Operands& in) {
  Shape out = in.shape(1);
  require(!out.empty());
  const int64_t indexed = in.node.integer("batch_dims", 0) + out.back();
  require(indexed >= 0 && indexed <= std::ssize(in.shape(0)));
  out.pop_back();
  out.insert(out.end(), in.shape(0).begin() + indexed, in.shape(0).end());
  return in.result(out);
}

StaticTensors same_shape(const Operands& in) { return in.result(in.shape(0)); }

StaticTensors expand(const Operands& in) {
  const Shape out = broadcast(in.shape(0), in.integers(1));
  if (product(out) == in.at(0).size()) return viewed_as(in, out);
  const auto& elements = in.at(0).elements;
  return filled(in.at(0).type, out,
                elements && elements->size() == 1 ? elements->at(0) : std::optional<double>());
}

StaticTensors tile(const Operands& in) {
  Shape out = in.shape(0);
  for (size_t i = 0; i < out.size(); ++i) out[i] *= in.integers(1).at(i);
  return in.result(out);
}

StaticTensors pad(const Operands& in) {
  Shape out = in.shape(0);
  const Shape pads = in.input_or(1, "pads");
  const Shape axes = in.input_or(3, "axes");
  for (size_t i = 0; i < pads.size() / 2; ++i)
    out.at(axes.empty() ? i : axis_in(axes.at(i), out.size())) +=
        pads[i] + pads[pads.size() / 2 + i];
  return in.result(out);
}

StaticTensors move_blocks(const Operands& in) {
  const auto block = static_cast<double>(in.node.integer("blocksize", 1));
  const double factor = in.node.type == "DepthToSpace" ? block : 1 / block;
  const auto size = [&](size_t axis, double by) {
    return to_size(std::round(static_cast<double>(in.shape(0).at(axis)) * by));
  };
  return in.result({size(0, 1), size(1, 1 / factor / factor), size(2, factor), size(3, factor)});
}

}  // namespace

ShapeRules layout_rules() {
  return {{"Constant", constant},
          {"ConstantOfShape", constant_of_shape},
          {"Shape", shape_of},
          {"Size", shape_of},
          {"Range", range},
          {"Identity", identity},
          {"Dropout", identity},
          {"Cast", cast},
          {"CastLike", cast},
          {"Reshape", reshape},
          {"Flatten", flatten},
          {"Squeeze", squeeze},
          {"Unsqueeze", unsqueeze},
          {"Transpose", transpose},
          {"Concat", concat},
          {"Split", split_up},
          {"Slice", slice},
          {"Gather", gather},
          {"GatherElements", gather_elements},
          {"GatherND", gather_nd},
          {"ScatterND", same_shape},
          {"ScatterElements", same_shape},
          {"Trilu", same_shape},
          {"Expand", expand},
          {"Tile", tile},
          {"Pad", pad},
          {"DepthToSpace", move_blocks},
          {"SpaceToDepth", move_blocks}};
}

}  // namespace headroom
