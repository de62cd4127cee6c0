#include <cmath>
#include <ranges>

#include "base/float16.h"
#include "optimize/precision/normal_form.h"
#include "optimize/precision/passes.h"
#include "optimize/precision/rounding.h"
#include "optimize/precision/use_def.h"

namespace headroom {
namespace {

// A causal mask and a padding mask can be added, and still leave room for the scores.
constexpr float masked_score = -15000;

// Finds the nodes through which a very low value stays very low until Softmax removes it.
std::unordered_set<const OnnxNode*> find_mask_carriers(const UseDef& flow) {
  std::unordered_set<const OnnxNode*> carriers;
  const auto ends_or_carries = [&](const TensorUse& use) {
    return is_any_of(*use.node, {"Softmax", "Shape"}) || carriers.contains(use.node);
  };
  for (const OnnxNode* node : flow.nodes() | std::views::reverse) {
    if (node->outputs.size() != 1 || flow[node->outputs[0]].type != onnx_float32 ||
        !is_any_of(*node, {"Add", "Cast", "Concat", "ConstantOfShape", "Expand", "Flatten",
                           "Identity", "Max", "Min", "Mul", "Reshape", "Slice", "Squeeze", "Tile",
                           "Transpose", "Trilu", "Unsqueeze", "Where"}))
      continue;
    const TensorDef& output = flow[node->outputs[0]];
    if (!output.is_output && all_of(output.uses, ends_or_carries)) carriers.insert(node);
  }
  return carriers;
}

// A mask has one very low value. A constant with several says more than which scores are masked.
std::optional<OnnxTensor> shrunk_mask(const OnnxTensor& constant) {
  if (constant.type != onnx_float32) return {};
  std::vector<float> values = floats_of(constant);
  std::optional<float> low;
  for (float& value : values) {
    if (!std::isfinite(value) || value > -float16_max) continue;
    if (low.value_or(value) != value) return {};
    low = std::exchange(value, masked_score);
  }
  if (!low) return {};
  return make_onnx_tensor(constant.name, onnx_float32, constant.shape, values);
}

}  // namespace

void shrink_attention_masks(OnnxModel& model) {
  const UseDef flow(model);
  const auto carriers = find_mask_carriers(flow);
  UniqueNames names(model.graph);
  // Other nodes may share a constant, so the carriers get a copy.
  std::map<std::string, std::optional<OnnxTensor>> copies;
  for (OnnxNode* node : flow.nodes()) {
    if (!carriers.contains(node)) continue;
    for (OnnxAttribute& attribute : node->attributes) {
      if (attribute.tensor)
        attribute.tensor = shrunk_mask(*attribute.tensor).value_or(*attribute.tensor);
    }
    for (std::string& input : node->inputs) {
      if (flow[input].constant == nullptr) continue;
      auto [copy, is_new] = copies.try_emplace(input);
      if (is_new) copy->second = shrunk_mask(*flow[input].constant);
      if (!copy->second) continue;
      if (is_new) copy->second->name = names.take(input + "_mask");
      input = copy->second->name;
    }
  }
  for (auto& [name, copy] : copies) {
    if (copy) model.graph.initializers.push_back(std::move(*copy));
  }
}

}  // namespace headroom
