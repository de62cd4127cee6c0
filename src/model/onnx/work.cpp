#include "model/onnx/work.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.h"
#include "model/onnx/operands.h"

namespace headroom {
namespace {

// A tensor, and what follows from where it comes from.
struct Known {
  StaticTensor value;
  bool constant = false;
  // The weight that it is a view or a conversion of.
  std::string origin = {};
  // The type that it has between quantizing and dequantizing, or 0.
  int64_t quantized_type = 0;
  // It is the result of the layer at this place, or a view of that.
  std::optional<size_t> maker = {};
};

bool is_one_of(const std::string& type, std::string_view list) {
  return contains(list, " " + type + " ");
}

// These cost nothing: a runtime only renames the memory.
constexpr std::string_view views = " Reshape Flatten Squeeze Unsqueeze Identity Dropout ";
constexpr std::string_view pickers = " Gather GatherElements GatherND Slice ";

size_t second_factor(const OnnxNode& node) { return node.type.starts_with("QLinear") ? 3 : 1; }

double multiply_adds(const Operands& in, const StaticTensor& out) {
  const std::string& type = in.node.type;
  if (is_one_of(type, " Conv ConvInteger QLinearConv ConvTranspose ")) {
    const StaticTensor& filter = in.at(second_factor(in.node));
    const double each =
        filter.size() / static_cast<double>(std::max<int64_t>(filter.shape->at(0), 1));
    return each * (type == "ConvTranspose" ? in.at(0) : out).size();
  }
  if (contains(type, "MatMul")) return out.size() * static_cast<double>(in.shape(0).back());
  if (type == "Gemm") return in.at(0).size() * static_cast<double>(out.shape->at(1));
  if (is_one_of(type, " LSTM GRU RNN "))
    return static_cast<double>(in.shape(0).at(0) * in.shape(0).at(1)) *
           (in.at(1).size() + in.at(2).size());
  if (type == "Attention") {
    // Each query meets each key, and then each value.
    const auto keys =
        static_cast<double>(in.shape(1).rbegin()[1] + (in.has(4) ? in.shape(4).at(2) : 0));
    return keys * (in.at(0).size() + out.size());
  }
  if (type != "Einsum" || in.inputs.size() != 2) return 0;
  double count = 1;
  for (const auto& [letter, size] : einsum_sizes(in)) count *= static_cast<double>(size);
  return count;
}

void shape_product(const Operands& in, const StaticTensor& out, LayerWork& layer) {
  const Shape& result = out.shape.value();
  layer.depth = std::max<int64_t>(std::llround(layer.multiply_adds / std::max(out.size(), 1.0)), 1);
  layer.columns = result.empty() ? 1 : result.back();
  if (contains(in.node.type, "Conv")) {
    const Shape& filter = in.shape(second_factor(in.node));
    layer.groups = std::max<int64_t>(in.node.integer("group", 1), 1);
    layer.columns = result.at(1) / layer.groups;
    for (const int64_t size : std::span(filter).subspan(std::min<size_t>(2, filter.size())))
      layer.taps *= size;
  } else if (layer.has_no_weights && result.size() > 2) {
    for (const int64_t size : std::span(result).first(result.size() - 2)) layer.groups *= size;
  }
}

// Roughly, since it never binds: these layers wait for memory.
double other_operations(const Operands& in, const StaticTensor& out) {
  const std::string& type = in.node.type;
  if (type.starts_with("Reduce") || type.starts_with("Arg") || type.starts_with("Global"))
    return in.at(0).size();
  double each =
      contains(type, "Softmax") || (contains(type, "Normalization") && type[0] != 'B') ? 5 : 1;
  for (const int64_t size : in.node.integers("kernel_shape"))
    each *= static_cast<double>(std::abs(size));
  return each * out.size();
}

std::string precision_of_type(int64_t type) {
  if (!is_float_type(type))
    return type >= 17 && type <= 20  ? "fp8"
           : type == 23              ? "fp4"
           : bits_of_type(type) <= 8 ? "int8"
                                     : "fp32";
  return type == static_cast<int64_t>(DataType::bfloat16)
             ? "bf16"
             : "fp" + std::to_string(bits_of_type(type));
}

class Counter {
 public:
  Counter(const OnnxBody& graph, std::optional<std::string> precision)
      : graph_(graph), precision_(std::move(precision)) {
    for (const OnnxTensor& tensor : graph.initializers) {
      const Known& weight = known_[tensor.name] = {to_static(tensor), true, tensor.name};
      if (tensor.type != onnx_int64) work_.weight_bytes += bytes(weight);
    }
    for (const auto* values : {&graph.outputs, &graph.declared}) {
      for (const OnnxValue& value : *values) declared_[value.name] = &value;
    }
    // Backwards, so that each tensor's last use is met first.
    for (const OnnxValue& output : graph.outputs) last_use_[output.name] = graph.nodes.size();
    for (size_t index = graph.nodes.size(); index-- > 0;) {
      if (!is_needed(graph.nodes[index])) continue;
      for (const std::string& name : graph.nodes[index].inputs) last_use_.emplace(name, index);
    }
  }

  GraphWork count(const std::map<std::string, StaticTensor>& inputs) {
    for (const auto& [name, value] : inputs) {
      const Known& input = known_[name] = {value};
      if (last_use_.contains(name)) work_.least_bytes += hold(name, input);
    }
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const OnnxNode& node = graph_.nodes[index];
      ++work_.node_count;
      if (visit(node)) {
        ++work_.counted_nodes;
      } else if (!has_rule(node) || uncounted_.empty()) {
        // Those that follow one go uncounted for want of its shape, and are not the cause.
        uncounted_.insert(node.type);
      }
      for (const std::string& name : node.inputs) {
        if (const auto* use = find_value(last_use_, name); use != nullptr && *use == index)
          held_bytes_ -= std::exchange(held_[name], 0);
      }
    }
    for (const OnnxValue& output : graph_.outputs) {
      work_.least_bytes += held_[output.name];
      if (const auto maker = known_[output.name].maker) work_.ends.push_back(*maker);
    }
    for (const auto& [name, size] : matrices_) work_.least_bytes += size;
    work_.uncounted_types.assign(uncounted_.begin(), uncounted_.end());
    return std::move(work_);
  }

 private:
  bool is_needed(const OnnxNode& node) const {
    // The body of a loop or a branch may use any tensor without naming it as an input.
    return has_bodies_ ||
           any_of(node.outputs, [&](const auto& name) { return last_use_.contains(name); });
  }

  bool has_rule(const OnnxNode& node) const {
    const bool is_standard = node.domain.empty() || node.type.ends_with("uantizeLinear");
    return is_standard && (computing_.contains(node.type) || moving_.contains(node.type));
  }

  double bytes(const Known& tensor) const {
    int bits = bits_of_type(tensor.value.type);
    if (precision_ && is_float_type(tensor.value.type))
      bits = bits_of_precision(*precision_).value();
    if (tensor.quantized_type != 0) bits = std::min(bits, bits_of_type(tensor.quantized_type));
    return tensor.value.size() * bits / 8;
  }

  double hold(const std::string& name, const Known& tensor) {
    held_bytes_ += held_[name] = bytes(tensor);
    work_.peak_activation_bytes = std::max(work_.peak_activation_bytes, held_bytes_);
    return held_[name];
  }

  // False if the node cannot be counted.
  bool visit(const OnnxNode& node) {
    Operands in{node, {}};
    bool constant = true;
    for (const std::string& name : node.inputs) {
      const Known* input = name.empty() ? nullptr : &known_[name];
      in.inputs.push_back(input != nullptr ? &input->value : nullptr);
      constant &= input == nullptr || input->constant;
    }
    try {
      require(has_rule(node));
      const StaticTensors outputs =
          (computing_.contains(node.type) ? computing_ : moving_).at(node.type)(in);
      for (const StaticTensor& out : outputs) {
        require(out.shape.value().size() <= max_rank);
        for (const int64_t size : *out.shape) to_size(static_cast<double>(size));
        require(!out.elements || static_cast<double>(out.elements->size()) == out.size());
      }
      constant |= node.type == "Shape" || node.type == "Size";
      const bool is_layer = !constant && is_needed(node) && !is_one_of(node.type, views);
      if (is_layer) add_layer(in, outputs);
      keep(node, outputs, constant, is_layer);
      return true;
    } catch (const std::logic_error&) {          // NOLINT(bugprone-empty-catch): handled below.
    } catch (const std::bad_optional_access&) {  // NOLINT(bugprone-empty-catch)
    }
    for (const std::string& name : node.outputs) {
      if (declared_.contains(name)) known_[name] = {to_static(*declared_.at(name))};
    }
    return !is_needed(node);
  }

  void keep(const OnnxNode& node, const StaticTensors& outputs, bool constant, bool is_layer) {
    const Known source = node.inputs.empty() ? Known() : known_[node.inputs[0]];
    const bool converts =
        is_one_of(node.type, " Transpose Cast QuantizeLinear DequantizeLinear ") ||
        is_one_of(node.type, views);
    for (size_t i = 0; i < std::min(outputs.size(), node.outputs.size()); ++i) {
      Known out{outputs[i], constant};
      if (!constant) out.maker = is_layer ? work_.layers.size() - 1 : source.maker;
      if (converts)
        std::tie(out.origin, out.quantized_type) = std::tie(source.origin, source.quantized_type);
      if (node.type == "DequantizeLinear") out.quantized_type = source.value.type;
      if (node.type == "Constant" && is_float_type(out.value.type)) {
        out.origin = node.outputs[i];
        work_.weight_bytes += bytes(out);
      }
      if (!constant && last_use_.contains(node.outputs[i])) hold(node.outputs[i], out);
      known_[node.outputs[i]] = std::move(out);
    }
  }

  void add_layer(const Operands& in, const StaticTensors& outputs) {
    const OnnxNode& node = in.node;
    LayerWork layer{node.name.empty() ? node.outputs.at(0) : node.name, node.type,
                    node.outputs.at(0)};
    layer.multiply_adds = multiply_adds(in, outputs.at(0));
    if (computing_.contains(node.type))
      layer.operations =
          layer.multiply_adds > 0 ? 2 * layer.multiply_adds : other_operations(in, outputs[0]);
    for (size_t i = 0; i < std::min(outputs.size(), node.outputs.size()); ++i)
      layer.bytes += bytes({outputs[i]});
    layer.output_bytes = layer.bytes;
    for (const std::string& name : node.inputs) {
      if (const auto maker = known_[name].maker) layer.sources.push_back(*maker);
    }
    if (layer.multiply_adds > 0) {
      layer.has_no_weights =
          node.inputs.size() > 1 && !known_[node.inputs[second_factor(node)]].constant;
      shape_product(in, outputs[0], layer);
    }
    if (is_one_of(node.type, pickers)) layer.bytes *= 2;
    for (const std::string& name : node.inputs) {
      if (name.empty() || is_one_of(node.type, pickers)) continue;
      const Known& input = known_.at(name);
      layer.bytes += bytes(input);
      if (layer.multiply_adds > 0 && !input.origin.empty()) matrices_[input.origin] = bytes(input);
    }
    // With only its weights quantized, a layer still computes in floats.
    const Known& data = known_.at(node.inputs.at(0));
    layer.precision = precision_.value_or(
        precision_of_type(data.quantized_type != 0 ? data.quantized_type : data.value.type));
    layer.depthwise = node.integer("group", 1) > 1 && in.shape(second_factor(node)).at(1) == 1;
    work_.layers.push_back(std::move(layer));
  }

  const OnnxBody& graph_;
  std::optional<std::string> precision_;
  const ShapeRules computing_ = compute_rules();
  const ShapeRules moving_ = layout_rules();
  const bool has_bodies_ = any_of(
      graph_.nodes, [](const OnnxNode& node) { return is_one_of(node.type, " If Loop Scan "); });
  std::map<std::string, const OnnxValue*> declared_;
  std::map<std::string, Known> known_;
  std::map<std::string, size_t> last_use_;
  std::map<std::string, double> held_;
  double held_bytes_ = 0;
  std::map<std::string, double> matrices_;
  std::set<std::string> uncounted_;
  GraphWork work_;
};

}  // namespace

GraphWork count_work(const OnnxBody& graph, const std::map<std::string, StaticTensor>& inputs,
                     const std::optional<std::string>& precision) {
  return Counter(graph, precision).count(inputs);
}

std::optional<int> bits_of_precision(const std::string& precision) {
  const std::map<std::string, int> bits = {{"fp32", 32}, {"tf32", 32}, {"fp16", 16}, {"bf16", 16},
                                           {"fp8", 8},   {"int8", 8},  {"fp4", 4}};
  return bits.contains(precision) ? bits.at(precision) : std::optional<int>();
}

}  // namespace headroom
