#include <set>

#include "model/onnx/onnx.h"
#include "model/onnx/onnx_model.h"

namespace headroom {
namespace {

std::set<std::string> list_fp16_constants(const OnnxBody& graph) {
  std::set<std::string> names;
  for_each_body(graph, [&](const OnnxBody& body) {
    for (const OnnxTensor& tensor : body.initializers) {
      if (tensor.type == onnx_float16) names.insert(tensor.name);
    }
    for (const OnnxNode& node : body.nodes) {
      const OnnxAttribute* value = node.is("Constant") ? node.find("value") : nullptr;
      if (value != nullptr && value->tensor && value->tensor->type == onnx_float16)
        names.insert(node.outputs.begin(), node.outputs.end());
    }
  });
  return names;
}

OnnxNode cast_node(const std::string& from, const std::string& to, int64_t type) {
  return {"Cast", {from}, {to}, {OnnxAttribute::of_integer("to", type)}};
}

void append_widened(OnnxNode node, std::vector<OnnxNode>& nodes) {
  const std::string output = node.outputs[0];
  const bool quantizes = node.is("QuantizeLinear");
  for (size_t i = quantizes ? 0 : 1; i < 2; ++i) {
    const std::string wide = fmt::format("{}/input_{}_in_fp32", output, i);
    nodes.push_back(cast_node(std::exchange(node.inputs[i], wide), wide, onnx_float32));
  }
  if (!quantizes) node.outputs[0] += "/in_fp32";
  const std::string result = nodes.emplace_back(std::move(node)).outputs[0];
  if (!quantizes) nodes.push_back(cast_node(result, output, onnx_float16));
}

}  // namespace

fs::path widen_fp16_scales(const fs::path& file, const fs::path& folder) {
  OnnxModel model = load_onnx_model(file);
  const std::set<std::string> scales = list_fp16_constants(model.graph);
  for_each_body(model.graph, [&](OnnxBody& body) {
    std::vector<OnnxNode> nodes;
    for (OnnxNode& node : body.nodes) {
      if ((node.is("QuantizeLinear") || node.is("DequantizeLinear")) && node.inputs.size() > 1 &&
          node.outputs.size() == 1 && scales.contains(node.inputs[1])) {
        append_widened(std::move(node), nodes);
      } else {
        nodes.push_back(std::move(node));
      }
    }
    body.nodes = std::move(nodes);
  });
  fs::path widened = folder / "model.onnx";
  save_onnx_model(model, widened);
  return widened;
}

}  // namespace headroom
