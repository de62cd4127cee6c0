// The shapes that ONNX's arithmetic operators give.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "model/onnx/operands.h"

namespace headroom {
namespace {

constexpr auto boolean = static_cast<int64_t>(DataType::boolean);

// Arithmetic on short lists, which is how exported graphs work out their shapes.
std::optional<double> fold(const std::string& type, const std::vector<double>& x, bool whole) {
  if (x.size() == 3 && type == "Where") return x[0] != 0 ? x[1] : x[2];
  if (x.size() == 1) {
    const std::map<std::string, double> results = {{"Neg", -x[0]},
                                                   {"Floor", std::floor(x[0])},
                                                   {"Ceil", std::ceil(x[0])},
                                                   {"Sqrt", std::sqrt(x[0])},
                                                   {"Abs", std::abs(x[0])},
                                                   {"Not", x[0] == 0},
                                                   {"Reciprocal", 1 / x[0]},
                                                   {"Round", std::nearbyint(x[0])}};
    if (results.contains(type)) return results.at(type);
  } else if (x.size() == 2) {
    const std::map<std::string, double> results = {
        {"Add", x[0] + x[1]},
        {"Sub", x[0] - x[1]},
        {"Mul", x[0] * x[1]},
        {"Div", whole ? std::trunc(x[0] / x[1]) : x[0] / x[1]},
        {"Mod", x[0] - x[1] * std::floor(x[0] / x[1])},
        {"Pow", std::pow(x[0], x[1])},
        {"Min", std::min(x[0], x[1])},
        {"Max", std::max(x[0], x[1])},
        {"Equal", x[0] == x[1]},
        {"Less", x[0] < x[1]},
        {"Greater", x[0] > x[1]}};
    if (results.contains(type)) return results.at(type);
  }
  return {};
}

StaticTensors elementwise(const Operands& in) {
  const std::string& type = in.node.type;
  StaticTensor out{in.at(type == "Where" ? 1 : 0).type, in.shape(0)};
  for (size_t i = 1; i < in.inputs.size(); ++i) out.shape = broadcast(*out.shape, in.shape(i));
  if (type == "Equal" || type.starts_with("Less") || type.starts_with("Greater") ||
      type.starts_with("Is"))
    out.type = boolean;
  if (out.size() > max_kept_elements) return {out};
  std::vector<double> elements;
  for (size_t index = 0; index < static_cast<size_t>(out.size()); ++index) {
    std::vector<double> operands;
    for (const StaticTensor* input : in.inputs) {
      if (!input->elements || (input->size() != 1 && input->size() != out.size())) return {out};
      operands.push_back(input->elements->at(input->size() == 1 ? 0 : index));
    }
    const auto result = fold(type, operands, !is_float_type(out.type));
    if (!result) return {out};
    elements.push_back(*result);
  }
  out.elements = std::move(elements);
  return {out};
}

StaticTensors like_input(const Operands& in) { return in.result(in.shape(0)); }

// TensorFlow's kind of padding is worked out with it.
StaticTensors clip(const Operands& in) {
  StaticTensors out = like_input(in);
  const auto is_known = [&](size_t index) { return !in.has(index) || in.at(index).elements; };
  const bool has_attributes = in.node.find("min") != nullptr || in.node.find("max") != nullptr;
  if (has_attributes || !is_known(0) || !is_known(1) || !is_known(2)) return out;
  for (double& value : out[0].elements.emplace(*in.at(0).elements)) {
    if (in.has(1)) value = std::max(value, in.at(1).elements->at(0));
    if (in.has(2)) value = std::min(value, in.at(2).elements->at(0));
  }
  return out;
}

StaticTensors quantize(const Operands& in) {
  StaticTensors out = like_input(in);
  const auto uint8 = static_cast<int64_t>(DataType::uint8);
  if (in.node.type == "DequantizeLinear") out[0].type = in.at(1).type;
  if (in.node.type == "QuantizeLinear")
    out[0].type = in.has(2) ? in.at(2).type : in.node.integer("output_dtype", uint8);
  if (in.node.type == "DynamicQuantizeLinear")
    return {{uint8, in.shape(0)}, {in.at(0).type, Shape()}, {uint8, Shape()}};
  return out;
}

Shape slide_window(const Operands& in, const Shape& kernel, int64_t channels) {
  const OnnxNode& node = in.node;
  const size_t axes = kernel.size();
  const Shape strides = node.integers("strides", Shape(axes, 1));
  const Shape dilations = node.integers("dilations", Shape(axes, 1));
  const Shape pads = node.integers("pads", Shape(2 * axes, 0));
  const bool same = node.text("auto_pad").starts_with("SAME");
  Shape out = {in.shape(0).at(0), channels};
  for (size_t i = 0; i < axes; ++i) {
    const int64_t size = in.shape(0).at(2 + i);
    const int64_t stride = strides.at(i);
    const int64_t reach = dilations.at(i) * (kernel[i] - 1) + 1;
    const int64_t padding = pads.at(i) + pads.at(axes + i);
    require(stride > 0 && reach > 0 && reach <= max_axis_size);
    if (node.type == "ConvTranspose") {
      const int64_t extra = node.integers("output_padding", Shape(axes, 0)).at(i);
      out.push_back(same ? size * stride : stride * (size - 1) + extra + reach - padding);
      if (const Shape given = node.integers("output_shape"); given.size() == axes)
        out.back() = given[i];
    } else if (same) {
      out.push_back((size + stride - 1) / stride);
    } else {
      const bool rounds_up = node.integer("ceil_mode", 0) != 0;
      const int64_t steps = (size + padding - reach + (rounds_up ? stride - 1 : 0)) / stride;
      // A window may not start in the padding at the end.
      out.push_back(rounds_up && steps * stride >= size + pads[i] ? steps : steps + 1);
    }
  }
  return out;
}

StaticTensors convolution(const Operands& in) {
  const Shape& filter = in.shape(in.node.type == "QLinearConv" ? 3 : 1);
  require(filter.size() > 2);
  const int64_t channels =
      in.node.type == "ConvTranspose" ? filter[1] * in.node.integer("group", 1) : filter[0];
  return in.result(slide_window(in, {filter.begin() + 2, filter.end()}, channels));
}

StaticTensors pool(const Operands& in) {
  return in.result(slide_window(in, in.node.integers("kernel_shape"), in.shape(0).at(1)));
}

StaticTensors global_pool(const Operands& in) {
  Shape out = in.shape(0);
  require(out.size() >= 2);
  std::fill(out.begin() + 2, out.end(), 1);
  return in.result(out);
}

StaticTensors matrix_product(const Operands& in) {
  Shape a = in.shape(0);
  Shape b = in.shape(in.node.type == "QLinearMatMul" ? 3 : 1);
  require(!a.empty() && !b.empty());
  Shape own;
  if (a.size() > 1) own.push_back(a[a.size() - 2]);
  if (b.size() > 1) own.push_back(b.back());
  for (Shape* side : {&a, &b}) side->resize(side->size() - std::min<size_t>(side->size(), 2));
  Shape out = broadcast(a, b);
  append(out, own);
  return in.result(out);
}

StaticTensors gemm(const Operands& in) {
  return in.result({in.shape(0).at(in.node.integer("transA", 0) != 0 ? 1 : 0),
                    in.shape(1).at(in.node.integer("transB", 0) != 0 ? 0 : 1)});
}

Texts einsum_terms(const Operands& in) {
  std::string equation = in.node.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  require(arrow != std::string::npos && !contains(equation, "."));
  return split(equation.replace(arrow, 2, ","), ',');
}

StaticTensors einsum(const Operands& in) {
  const auto sizes = einsum_sizes(in);
  const std::string letters = einsum_terms(in).back();
  Shape out;
  for (const char letter : letters) out.push_back(sizes.at(letter));
  return in.result(out);
}

StaticTensors reduce(const Operands& in) {
  const bool picks = in.node.type.starts_with("Arg");
  const Shape& shape = in.shape(0);
  const Shape axes = picks ? in.node.integers("axis", {0}) : in.input_or(1, "axes");
  if (axes.empty() && in.node.integer("noop_with_empty_axes", 0) != 0) return like_input(in);
  std::vector<bool> reduced(shape.size(), axes.empty());
  for (const int64_t axis : axes) reduced[axis_in(axis, shape.size())] = true;
  StaticTensor out{picks ? onnx_int64 : in.at(0).type, Shape()};
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!reduced[i] || in.node.integer("keepdims", 1) != 0)
      out.shape->push_back(reduced[i] ? 1 : shape[i]);
  }
  if (const auto& all = in.at(0).elements; all && out.size() == 1 && in.node.type == "ReduceProd")
    out.elements = {{std::accumulate(all->begin(), all->end(), 1.0, std::multiplies())}};
  return {out};
}

StaticTensors top_k(const Operands& in) {
  Shape out = in.shape(0);
  out[axis_in(in.node.integer("axis", -1), out.size())] = in.input_or(1, "k").at(0);
  return {{in.at(0).type, out}, {onnx_int64, out}};
}

StaticTensors resize(const Operands& in) {
  Shape out = in.shape(0);
  require(in.node.find("axes") == nullptr);
  if (in.has(3)) return in.result(in.integers(3));
  const StaticTensor scales =
      in.inputs.size() == 1 ? in.attribute("scales") : in.at(in.inputs.size() == 2 ? 1 : 2);
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = to_size(static_cast<double>(out[i]) * scales.elements.value().at(i));
  return in.result(out);
}

StaticTensors grid_sample(const Operands& in) {
  return in.result({in.shape(0).at(0), in.shape(0).at(1), in.shape(1).at(1), in.shape(1).at(2)});
}

StaticTensors recurrent(const Operands& in) {
  require(in.node.integer("layout", 0) == 0);
  const Shape state = {in.shape(1).at(0), in.shape(0).at(1), in.shape(2).at(2)};
  const int64_t type = in.at(0).type;
  return {
      {type, Shape{in.shape(0).at(0), state[0], state[1], state[2]}}, {type, state}, {type, state}};
}

// The inputs have an axis of heads, or hold all heads in their last axis.
StaticTensors attention(const Operands& in) {
  Shape result = in.shape(0);
  const int64_t heads = in.node.integer("q_num_heads", 1);
  const int64_t kv_heads = in.node.integer("kv_num_heads", 1);
  require(result.size() >= 3 && in.shape(1).size() == result.size() && kv_heads > 0);
  const int64_t width = in.shape(2).at(result.size() - 1);
  const int64_t head_width = width / kv_heads;
  result.back() = result.size() == 4
                      ? width
                      : to_size(static_cast<double>(head_width) * static_cast<double>(heads));
  return in.result(result);
}

}  // namespace

std::map<char, int64_t> einsum_sizes(const Operands& in) {
  const auto terms = einsum_terms(in);
  std::map<char, int64_t> sizes;
  for (size_t input = 0; input + 1 < terms.size(); ++input) {
    for (size_t axis = 0; axis < terms[input].size(); ++axis) {
      int64_t& size = sizes[terms[input][axis]];
      size = std::max(size, in.shape(input).at(axis));
    }
  }
  return sizes;
}

ShapeRules compute_rules() {
  ShapeRules rules;
  const auto add = [&](ShapeRule rule, std::string_view types) {
    for (const std::string& type : words(types)) rules[type] = rule;
  };
  add(elementwise,
      "Add Sub Mul Div Mod Pow Min Max Sum Mean PRelu Where And Or Xor Not Equal Less LessOrEqual "
      "Greater GreaterOrEqual IsNaN IsInf Neg Abs Floor Ceil Round Sqrt Reciprocal Sign Exp Log "
      "Erf "
      "Sin Cos Tanh Relu LeakyRelu Elu Selu Celu Gelu Sigmoid HardSigmoid HardSwish Mish Softplus "
      "Softsign Swish");
  add(like_input,
      "Softmax LogSoftmax BatchNormalization LayerNormalization InstanceNormalization "
      "GroupNormalization RMSNormalization LpNormalization LRN CumSum RotaryEmbedding");
  add(clip, "Clip");
  add(quantize, "QuantizeLinear DequantizeLinear DynamicQuantizeLinear");
  add(convolution, "Conv ConvTranspose ConvInteger QLinearConv");
  add(pool, "MaxPool AveragePool LpPool");
  add(global_pool, "GlobalAveragePool GlobalMaxPool");
  add(matrix_product, "MatMul MatMulInteger QLinearMatMul");
  add(gemm, "Gemm");
  add(einsum, "Einsum");
  add(attention, "Attention");
  add(reduce,
      "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare "
      "ReduceLogSumExp ArgMax ArgMin");
  add(top_k, "TopK");
  add(resize, "Resize Upsample");
  add(grid_sample, "GridSample");
  add(recurrent, "LSTM GRU RNN");
  return rules;
}

}  // namespace headroom
