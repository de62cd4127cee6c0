#include "base/float16.h"
#include "optimize/precision/normal_form.h"
#include "optimize/precision/passes.h"
#include "optimize/precision/rounding.h"

namespace headroom {
namespace {

// What becomes of a tensor that was FP32. A name is empty if that form is not needed.
struct TensorForms {
  bool is_made_in_fp16 = false;
  bool is_scale = false;
  std::string fp32;
  std::string fp16;
};

class Retyper {
 public:
  Retyper(OnnxModel& model, const UseDef& flow, const NodeSet& nodes, const Texts& fp16_inputs)
      : flow_(flow), nodes_(nodes), fp16_inputs_(fp16_inputs), names_(model.graph) {
    for (const OnnxNode* node : flow.nodes()) {
      for (const auto* tensors : {&node->inputs, &node->outputs}) {
        for (const std::string& name : *tensors) {
          if (flow[name].type == onnx_float32 && !forms_.contains(name))
            forms_.emplace(name, choose_forms(name));
        }
      }
    }
    for (OnnxNode* node : flow.nodes()) {
      if (nodes.contains(node)) retype_attributes(*node);
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (const auto* found = find_value(forms_, node->inputs[i]))
          node->inputs[i] = reads_fp16({node, i}) ? found->fp16 : found->fp32;
      }
    }
    for_each_body(model.graph, [&](OnnxBody& body) { rewrite(body); });
  }

 private:
  bool reads_fp16(const TensorUse& use) const {
    return nodes_.contains(use.node) && traits_of_operator(*use.node)->is_data(use.input);
  }

  TensorForms choose_forms(const std::string& name) {
    const TensorDef& tensor = flow_[name];
    TensorForms forms;
    if (nodes_.contains(tensor.maker)) {
      const OnnxNode& maker = *tensor.maker;
      const size_t output = index_in(maker.outputs, name);
      forms.is_made_in_fp16 = traits_of_operator(maker)->output_type(output) == 0;
    }
    if (contains(fp16_inputs_, name) && !tensor.is_output)
      forms.is_made_in_fp16 =
          all_of(tensor.uses, [&](const TensorUse& use) { return reads_fp16(use); });
    bool needs_fp16 = forms.is_made_in_fp16;
    bool needs_fp32 = tensor.is_output || (!needs_fp16 && tensor.constant == nullptr);
    for (const TensorUse& use : tensor.uses) {
      (reads_fp16(use) ? needs_fp16 : needs_fp32) = true;
      forms.is_scale |=
          use.input == 1 && is_any_of(*use.node, {"QuantizeLinear", "DequantizeLinear"});
    }
    if (needs_fp32) forms.fp32 = name;
    if (needs_fp16) forms.fp16 = needs_fp32 ? names_.take(name + "_fp16") : name;
    return forms;
  }

  static void retype_attributes(OnnxNode& node) {
    if (node.is("Cast") && node.integer("to", 0) == onnx_float32)
      node.set(OnnxAttribute::of_integer("to", onnx_float16));
    if (!node.is("ConstantOfShape")) return;
    const OnnxAttribute* value = node.find("value");
    const OnnxTensor zero = make_onnx_tensor("", onnx_float32, {1}, std::vector{0.0F});
    node.set(OnnxAttribute::of_tensor(
        "value", round_to_float16(value != nullptr ? value->tensor.value_or(zero) : zero)));
  }

  void add_cast(const std::string& name, std::vector<OnnxNode>& nodes) {
    const auto* found = find_value(forms_, name);
    if (found == nullptr) return;
    const TensorForms& forms = *found;
    if (forms.fp32.empty() || forms.fp16.empty()) return;
    const bool widens = forms.is_made_in_fp16;
    nodes.push_back({"Cast",
                     {widens ? forms.fp16 : forms.fp32},
                     {widens ? forms.fp32 : forms.fp16},
                     {OnnxAttribute::of_integer("to", widens ? onnx_float32 : onnx_float16)},
                     names_.take(name + (widens ? "_to_fp32" : "_to_fp16"))});
  }

  void round_constants(OnnxBody& body) const {
    std::vector<OnnxTensor> constants;
    for (OnnxTensor& tensor : body.initializers) {
      const auto* found = find_value(forms_, tensor.name);
      if (found == nullptr) {
        if (tensor.type != onnx_float32 || flow_[tensor.name].is_output)
          constants.push_back(std::move(tensor));
        continue;
      }
      const TensorForms& forms = *found;
      if (!forms.fp16.empty()) {
        // A channel of zeros has a tiny scale, and TensorRT refuses a scale of 0.
        constants.push_back(round_to_float16(tensor, forms.is_scale ? float16_min_subnormal : 0));
        constants.back().name = forms.fp16;
      }
      if (!forms.fp32.empty()) constants.push_back(std::move(tensor));
    }
    body.initializers = std::move(constants);
  }

  void rewrite(OnnxBody& body) {
    round_constants(body);
    std::vector<OnnxNode> nodes;
    for (const OnnxValue& value : body.inputs) add_cast(value.name, nodes);
    for (OnnxNode& node : body.nodes) {
      const Texts outputs = node.outputs;
      for (std::string& name : node.outputs) {
        const auto* found = find_value(forms_, name);
        if (found != nullptr && found->is_made_in_fp16) name = found->fp16;
      }
      nodes.push_back(std::move(node));
      for (const std::string& name : outputs) add_cast(name, nodes);
    }
    body.nodes = std::move(nodes);
    for (auto* values : {&body.inputs, &body.declared}) {
      for (OnnxValue& value : *values) {
        const auto* found = find_value(forms_, value.name);
        if (found != nullptr && found->fp32.empty() && value.type != 0) value.type = onnx_float16;
      }
    }
  }

  const UseDef& flow_;
  const NodeSet& nodes_;
  const Texts& fp16_inputs_;
  UniqueNames names_;
  std::unordered_map<std::string, TensorForms> forms_;
};

}  // namespace

void retype_to_fp16(OnnxModel& model, const UseDef& flow, const NodeSet& nodes,
                    const Texts& fp16_inputs) {
  const Retyper retyper(model, flow, nodes, fp16_inputs);
}

}  // namespace headroom
