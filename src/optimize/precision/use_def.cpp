#include "optimize/precision/use_def.h"

namespace headroom {

UseDef::UseDef(OnnxModel& model) { add_body(model.graph); }

const TensorDef& UseDef::operator[](const std::string& tensor) const {
  static const TensorDef unknown;
  const auto* found = find_value(tensors_, tensor);
  return found != nullptr ? *found : unknown;
}

int64_t UseDef::input_type(const OnnxNode& node, size_t input) const {
  return input < node.inputs.size() ? (*this)[node.inputs[input]].type : 0;
}

int64_t UseDef::data_type(const OnnxNode& node) const {
  const OperatorTraits* traits = traits_of_operator(node);
  if (traits == nullptr) return 0;
  if (node.is("ConstantOfShape")) {
    const OnnxAttribute* value = node.find("value");
    return value != nullptr && value->tensor ? value->tensor->type : onnx_float32;
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (traits->is_data(i) && input_type(node, i) != 0) return input_type(node, i);
  }
  return 0;
}

std::vector<size_t> UseDef::float_inputs(const OnnxNode& node) const {
  std::vector<size_t> inputs;
  const OperatorTraits* traits = traits_of_operator(node);
  for (size_t i = 0; traits != nullptr && i < node.inputs.size(); ++i) {
    if (traits->is_data(i) && input_type(node, i) == onnx_float32) inputs.push_back(i);
  }
  return inputs;
}

void UseDef::add_body(OnnxBody& body) {
  for (const auto* values : {&body.declared, &body.inputs, &body.outputs}) {
    for (const OnnxValue& value : *values) {
      if (value.type != 0) tensors_[value.name].type = value.type;
    }
  }
  for (const OnnxTensor& tensor : body.initializers) {
    tensors_[tensor.name].type = tensor.type;
    tensors_[tensor.name].constant = &tensor;
  }
  for (OnnxNode& node : body.nodes) add_node(node);
  for (const OnnxValue& value : body.outputs) tensors_[value.name].is_output = true;
}

void UseDef::add_node(OnnxNode& node) {
  for (OnnxAttribute& attribute : node.attributes) {
    for (OnnxBody& body : attribute.bodies) add_body(body);
  }
  // CastLike would follow its second input into FP16, whatever was decided for its own result.
  if (node.is("CastLike") && input_type(node, 1) > 0) {
    node.set(OnnxAttribute::of_integer("to", input_type(node, 1)));
    node.type = "Cast";
    node.inputs.resize(1);
  }
  nodes_.push_back(&node);
  const int64_t computed = data_type(node);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].empty()) continue;
    TensorDef& input = tensors_[node.inputs[i]];
    input.uses.push_back({&node, i});
    // What an unknown operator made must have the type of the operands beside it.
    if (input.type == 0 && computed != 0 && traits_of_operator(node)->is_data(i))
      input.type = computed;
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    const int64_t type = output_type(node, i);
    TensorDef& output = tensors_[node.outputs[i]];
    output.maker = &node;
    if (type != 0) output.type = type;
  }
}

int64_t UseDef::output_type(const OnnxNode& node, size_t output) const {
  if (node.is("Cast")) return node.integer("to", 0);
  if (node.is("QuantizeLinear") && input_type(node, 2) != 0) return input_type(node, 2);
  if (const int64_t stated = node.integer("output_dtype", 0); stated != 0 && node.domain.empty())
    return stated;
  if (const OperatorTraits* traits = traits_of_operator(node))
    return traits->output_type(output) != 0 ? traits->output_type(output) : data_type(node);
  if (is_any_of(node, {"SplitToSequence", "SequenceConstruct", "SequenceAt", "ConcatFromSequence"}))
    return -input_type(node, 0);
  if (node.is("SequenceInsert")) return -input_type(node, 1);
  if (is_any_of(node, {"RandomNormal", "RandomUniform"}))
    return node.integer("dtype", onnx_float32);
  if (is_any_of(node, {"Bernoulli", "EyeLike", "RandomNormalLike", "RandomUniformLike"}))
    return node.integer("dtype", input_type(node, 0));
  for (const OnnxAttribute& attribute : node.attributes) {
    if (node.is("Constant") && attribute.tensor) return attribute.tensor->type;
    // The first output of a loop's body is its condition.
    const size_t inner = node.is("Loop") ? output + 1 : output;
    if (is_any_of(node, {"If", "Loop", "Scan"}) && !attribute.bodies.empty() &&
        inner < attribute.bodies[0].outputs.size())
      return (*this)[attribute.bodies[0].outputs[inner].name].type;
  }
  return 0;
}

}  // namespace headroom
