#include "optimize/precision/hazards.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/float16.h"

namespace headroom {
namespace {

// Other inputs may give larger values than the few samples did.
constexpr float safe_peak = float16_max / 2;
// Rounding within FP16's normal range gives over 66 dB, and this is an error of 1%.
constexpr double least_snr_db = 40;

bool is_normalization(const OnnxNode& node) {
  return is_any_of(node, {"GroupNormalization", "InstanceNormalization", "LayerNormalization",
                          "RMSNormalization"});
}

class HazardFinder {
 public:
  HazardFinder(const UseDef& flow, const TensorPeaks& peaks, const RoundingErrors& constants)
      : flow_(flow), peaks_(peaks), constants_(constants) {}

  std::unordered_map<const OnnxNode*, Hazard> find() {
    for (const auto& [name, peak] : peaks_) {
      if (peak > safe_peak) tensors_.emplace(name, Hazard::overflow);
    }
    for (const OnnxNode* node : flow_.nodes() | std::views::reverse) {
      for (const auto* names : {&node->outputs, &node->inputs}) {
        for (const std::string& name : *names) {
          // A tensor that a node makes is judged once, after all of its readers' results.
          if (names == &node->outputs || flow_[name].maker == nullptr) judge_underflow(name);
        }
      }
    }
    std::unordered_map<const OnnxNode*, Hazard> nodes;
    for (const OnnxNode* node : flow_.nodes()) {
      if (flow_.data_type(*node) != onnx_float32 || node->outputs.empty()) continue;
      if (const auto hazard = judge(*node)) nodes.emplace(node, *hazard);
    }
    return nodes;
  }

 private:
  float peak_of(const std::string& name) const {
    if (const auto* found = find_value(constants_, name)) return found->peak;
    const auto* found = find_value(peaks_, name);
    return found != nullptr ? *found : 0;
  }

  bool is_subnormal(const std::string& name) const {
    return peaks_.contains(name) && peaks_.at(name) < float16_min_normal;
  }

  // Tiny values do no harm if they are only added to larger ones, or scaled down further.
  bool magnifies(const TensorUse& use) const {
    const OnnxNode& node = *use.node;
    if (is_any_of(node, {"Shape", "Size"}) || node.outputs.empty()) return false;
    const std::string& output = node.outputs[0];
    if (is_normalization(node) || flow_[output].type != onnx_float32 ||
        is_any_of(node, {"Log", "Pow", "Reciprocal", "Sign", "Sqrt"}))
      return true;
    if (is_subnormal(output)) return tensors_.contains(output);
    if (traits_of_operator(node) == nullptr || is_any_of(node, {"BatchNormalization", "Div"}) ||
        traits_of_operator(node)->role == OperatorRole::precise)
      return true;
    float gain = 1;
    for (const size_t other : flow_.float_inputs(node)) {
      if (other != use.input && is_factor(node, other))
        gain = std::max(gain, peak_of(node.inputs[other]));
    }
    return peaks_.contains(output) && gain * float16_min_subnormal > 1e-3F * peaks_.at(output);
  }

  void judge_underflow(const std::string& name) {
    if (!is_subnormal(name) || !judged_.insert(name).second) return;
    const auto harms = [&](const TensorUse& use) { return magnifies(use); };
    if (flow_[name].is_output || any_of(flow_[name].uses, harms))
      tensors_.emplace(name, Hazard::underflow);
  }

  bool loses_constant(const OnnxNode& node, size_t input) const {
    const auto* found = find_value(constants_, node.inputs[input]);
    if (found == nullptr) return false;
    const RoundingError& error = *found;
    // A bound past FP16's range works as well when it is brought back to the edge.
    if (error.peak > float16_max) {
      return !is_any_of(node,
                        {"Clip", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min"});
    }
    if (node.is("Div") && input == 1) return error.loses_a_value;
    const bool is_scalar = element_count(flow_[node.inputs[input]].constant->shape) == 1;
    const bool is_selected = traits_of_operator(node)->role == OperatorRole::selecting;
    return error.snr_db < least_snr_db && (is_scalar || is_selected || is_factor(node, input));
  }

  bool is_summed_square(const OnnxNode& node) const {
    const bool is_square = node.is("Pow") || (node.is("Mul") && node.inputs.size() == 2 &&
                                              node.inputs[0] == node.inputs[1]);
    return node.is("ReduceSumSquare") ||
           (is_square && any_of(flow_[node.outputs[0]].uses, [](const TensorUse& use) {
              return is_any_of(*use.node, {"GlobalAveragePool", "ReduceMean", "ReduceSum"});
            }));
  }

  // Some runtimes square a normalization's input, or exponentiate Softplus's, in the node's type.
  bool overflows_inside(const OnnxNode& node) const {
    if (node.inputs.empty()) return false;
    const float peak = peak_of(node.inputs[0]);
    if (is_normalization(node)) return peak * peak > safe_peak;
    // In Mish, Tanh makes 1 of infinity as it does of any large value.
    const auto is_tanh = [](const TensorUse& use) { return use.node->is("Tanh"); };
    const TensorDef& output = flow_[node.outputs[0]];
    return node.is("Softplus") && peak_of(node.outputs[0]) > std::log(safe_peak) &&
           (output.is_output || !all_of(output.uses, is_tanh));
  }

  std::optional<Hazard> judge(const OnnxNode& node) {
    std::optional<Hazard> hazard;
    for (const OnnxAttribute& attribute : node.attributes) {
      if (attribute.tensor && attribute.tensor->type == onnx_float32 &&
          measure_rounding(*attribute.tensor).loses_a_value)
        hazard = Hazard::constant;
    }
    for (const size_t input : flow_.float_inputs(node)) {
      if (loses_constant(node, input)) hazard = Hazard::constant;
      if (const auto* found = find_value(tensors_, node.inputs[input])) hazard = *found;
    }
    if (is_summed_square(node)) hazard = Hazard::squares;
    // A variance with its epsilon, or a floor under a divisor, must reach the division in FP32.
    if ((hazard == Hazard::squares || hazard == Hazard::constant) && passes_on(node, *hazard)) {
      for (const std::string& name : node.outputs) {
        if (flow_[name].type == onnx_float32) tensors_.emplace(name, *hazard);
      }
    }
    if (overflows_inside(node)) hazard = Hazard::overflow;
    for (const std::string& name : node.outputs) {
      if (const auto* found = find_value(tensors_, name)) hazard = *found;
    }
    return hazard;
  }

  bool passes_on(const OnnxNode& node, Hazard hazard) const {
    if (traits_of_operator(node)->role == OperatorRole::selecting) return true;
    if (hazard == Hazard::squares &&
        (is_summed_square(node) ||
         is_any_of(node, {"GlobalAveragePool", "ReduceMean", "ReduceSum"})))
      return true;
    const auto is_constant = [&](const std::string& name) { return constants_.contains(name); };
    return is_any_of(node, {"Add", "Clip", "Max"}) && any_of(node.inputs, is_constant);
  }

  const UseDef& flow_;
  const TensorPeaks& peaks_;
  const RoundingErrors& constants_;
  std::unordered_set<std::string> judged_;
  // These tensors must not be stored in FP16.
  std::unordered_map<std::string, Hazard> tensors_;
};

}  // namespace

RoundingErrors measure_constants(const OnnxModel& model) {
  RoundingErrors errors;
  for_each_body(model.graph, [&](const OnnxBody& body) {
    for (const OnnxTensor& tensor : body.initializers) {
      if (tensor.type == onnx_float32) errors[tensor.name] = measure_rounding(tensor);
    }
  });
  return errors;
}

std::unordered_map<const OnnxNode*, Hazard> find_hazards(const UseDef& flow,
                                                         const TensorPeaks& peaks,
                                                         const RoundingErrors& constants) {
  return HazardFinder(flow, peaks, constants).find();
}

bool is_factor(const OnnxNode& node, size_t input) {
  if (is_any_of(node, {"GRU", "LSTM", "RNN"})) return input < 3;
  if (node.is("BatchNormalization") || is_normalization(node)) return input == 1;
  return input < 2 && (traits_of_operator(node)->role == OperatorRole::weighted ||
                       is_any_of(node, {"DequantizeLinear", "Div", "Mul", "QuantizeLinear"}));
}

}  // namespace headroom
