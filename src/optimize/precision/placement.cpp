#include <algorithm>
#include <functional>
#include <ranges>

#include "optimize/precision/passes.h"

namespace headroom {
namespace {

// A node's origin is the last of these that any of its FP32 inputs has.
enum class Origin {
  constant,
  // It is computed from sizes, positions or other integers, of which FP16 holds only up to 2048.
  integers,
  activation,
};

bool is_wide_integer(int64_t type) {
  const auto known = data_type_numbered(type);
  return known && !is_floating(*known) && size_of(*known) > 1;
}

bool is_quantizing(const OnnxNode& node) {
  return is_any_of(node, {"QuantizeLinear", "DequantizeLinear"});
}

class Placement {
 public:
  Placement(const UseDef& flow, const NodeSet& kept, const Texts& fp16_inputs)
      : flow_(flow), fp16_inputs_(fp16_inputs) {
    for (const OnnxNode* node : flow.nodes()) {
      origins_[node] = find_origin(*node);
      if (!kept.contains(node) && may_be_fp16(*node)) fp16_.insert(node);
    }
    for (const OnnxNode* node : flow.nodes() | std::views::reverse) keep_if_it_leads_to_fp32(*node);
    for (const OnnxNode* node : flow.nodes()) {
      if (fp16_.contains(node) && gains_nothing(*node)) fp16_.erase(node);
    }
    for (const OnnxNode* node : flow.nodes() | std::views::reverse) {
      if (fp16_.contains(node) && follows_readers(*node) &&
          any_reader(*node, [&](const TensorUse& use) { return reads_fp32(use); }))
        fp16_.erase(node);
    }
  }

  const NodeSet& fp16_nodes() const { return fp16_; }

 private:
  static OperatorRole role_of(const OnnxNode& node) {
    const OperatorTraits* traits = traits_of_operator(node);
    return traits != nullptr ? traits->role : OperatorRole::precise;
  }

  Origin origin_of(const std::string& tensor) const {
    if (flow_[tensor].constant != nullptr) return Origin::constant;
    const auto* found = find_value(origins_, flow_[tensor].maker);
    return found != nullptr ? *found : Origin::activation;
  }

  bool is_matrix(const std::string& tensor) const {
    const OnnxTensor* constant = flow_[tensor].constant;
    return constant != nullptr &&
           count_if(constant->shape, [](int64_t size) { return size > 1; }) > 1;
  }

  Origin find_origin(const OnnxNode& node) const {
    if (traits_of_operator(node) == nullptr || is_quantizing(node)) return Origin::activation;
    const int64_t type = flow_.data_type(node);
    if (node.is("Range") || (node.is("Cast") && is_wide_integer(type))) return Origin::integers;
    if (type != onnx_float32) return Origin::activation;
    // A product of two vectors, as in a rotary embedding, is no layer of the network.
    if (role_of(node) == OperatorRole::weighted && !is_any_of(node, {"Einsum", "MatMul"}))
      return Origin::activation;
    const bool is_layer = role_of(node) == OperatorRole::weighted || node.is("Gather");
    Origin origin = Origin::constant;
    for (const size_t input : flow_.float_inputs(node)) {
      const std::string& name = node.inputs[input];
      origin = std::max(origin, is_layer && is_matrix(name) ? Origin::activation : origin_of(name));
    }
    return origin;
  }

  bool makes_floats(const OnnxNode& node) const {
    return !node.outputs.empty() && flow_[node.outputs[0]].type == onnx_float32;
  }

  bool may_be_fp16(const OnnxNode& node) const {
    if (role_of(node) == OperatorRole::precise) return false;
    if (node.is("Cast") && flow_.data_type(node) != onnx_float32) {
      const auto source = data_type_numbered(flow_.data_type(node));
      return makes_floats(node) && source && (size_of(*source) == 1 || source == DataType::float16);
    }
    if (flow_.data_type(node) != onnx_float32) return false;
    // A bias in INT32 has values and scales far outside FP16's range.
    if (node.is("DequantizeLinear"))
      return node.find("output_dtype") == nullptr && !is_wide_integer(flow_[node.inputs[0]].type);
    // A class or an index that is put beside boxes must stay a whole number.
    const auto is_integral = [&](const std::string& name) {
      return origin_of(name) == Origin::integers;
    };
    if (node.is("Concat") && any_of(node.inputs, is_integral)) return false;
    const Origin origin = origins_.at(&node);
    return origin == Origin::activation || (origin == Origin::constant && makes_floats(node) &&
                                            role_of(node) == OperatorRole::selecting);
  }

  // An output of a graph counts as a reader without a node. Reading a shape reads no value.
  template <typename Test>
  bool any_reader(const OnnxNode& node, const Test& test) const {
    return any_of(node.outputs, [&](const std::string& name) {
      const TensorDef& tensor = flow_[name];
      if (tensor.type != onnx_float32 && !node.is("QuantizeLinear")) return false;
      return (tensor.is_output && test(TensorUse{nullptr, 0})) ||
             any_of(tensor.uses, [&](const TensorUse& use) {
               return !is_any_of(*use.node, {"Shape", "Size"}) && test(use);
             });
    });
  }

  static bool is_fixed_input(const TensorUse& use) {
    const OperatorTraits* traits = traits_of_operator(*use.node);
    return traits != nullptr && !traits->is_data(use.input) && !is_quantizing(*use.node);
  }

  bool reads_fp32(const TensorUse& use) const {
    return use.node == nullptr || !fp16_.contains(use.node) || is_fixed_input(use);
  }

  void keep_if_it_leads_to_fp32(const OnnxNode& node) {
    if (traits_of_operator(node) == nullptr || role_of(node) == OperatorRole::weighted ||
        is_quantizing(node))
      return;
    const bool makes_index = node.is("Cast") && is_wide_integer(node.integer("to", 0));
    if (makes_index ||
        is_any_of(node, {"Cos", "Mod", "NonMaxSuppression", "Range", "Sin", "Tan"})) {
      sensitive_.insert(&node);
      return;
    }
    const auto is_sensitive = [&](const TensorUse& use) {
      return use.node != nullptr && (sensitive_.contains(use.node) || is_fixed_input(use));
    };
    // A tensor that other layers read too ends the search, or it would run up the residual path.
    if (any_reader(node, is_sensitive) && !any_reader(node, std::not_fn(is_sensitive))) {
      sensitive_.insert(&node);
      fp16_.erase(&node);
    }
  }

  // Whether FP16 would only add casts around the node.
  bool gains_nothing(const OnnxNode& node) const {
    if (role_of(node) == OperatorRole::weighted || is_quantizing(node)) return false;
    bool follows_fp32_node = false;
    bool follows_input = false;
    for (const size_t input : flow_.float_inputs(node)) {
      const TensorDef& tensor = flow_[node.inputs[input]];
      if (fp16_.contains(tensor.maker) || contains(fp16_inputs_, node.inputs[input])) {
        if (origin_of(node.inputs[input]) != Origin::constant) return false;
      } else if (tensor.constant == nullptr) {
        (tensor.maker != nullptr ? follows_fp32_node : follows_input) = true;
      }
    }
    if (role_of(node) == OperatorRole::selecting) return follows_fp32_node || follows_input;
    return follows_fp32_node &&
           !any_reader(node, [&](const TensorUse& use) { return !reads_fp32(use); });
  }

  // A constant must not be rounded on its way to FP32. TensorRT finds INT8 layers only where no
  // cast stands between them and their Q/DQ nodes.
  bool follows_readers(const OnnxNode& node) const {
    if (is_quantizing(node)) return node.outputs.empty() || !flow_[node.outputs[0]].is_output;
    return origins_.at(&node) == Origin::constant ||
           (node.is("Cast") && flow_.data_type(node) != onnx_float32);
  }

  const UseDef& flow_;
  const Texts& fp16_inputs_;
  std::unordered_map<const OnnxNode*, Origin> origins_;
  // Rounding these nodes' inputs would change an index, a phase or a choice of boxes.
  NodeSet sensitive_;
  NodeSet fp16_;
};

}  // namespace

NodeSet choose_fp16_nodes(const UseDef& flow, const NodeSet& kept, const Texts& fp16_inputs) {
  return Placement(flow, kept, fp16_inputs).fp16_nodes();
}

}  // namespace headroom
