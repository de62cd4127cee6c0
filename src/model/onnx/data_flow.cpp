#include "model/data_flow.h"

#include <cmath>
#include <set>

#include "base/text.h"
#include "model/onnx/onnx.h"
#include "model/onnx/static_tensor.h"

namespace headroom {
namespace {

using Names = std::set<std::string>;

Names set_of(std::string_view text) {
  const Texts list = words(text);
  return {list.begin(), list.end()};
}

Texts names_of(const std::vector<OnnxValue>& values) { return collect(values, &OnnxValue::name); }

bool picks_by_value(const OnnxNode& node) {
  static const Names types = set_of("NonZero NonMaxSuppression Compress Unique");
  return types.contains(node.type);
}

// Whether the operand's values set the size of the node's result, or how often the node runs.
bool is_control(const OnnxNode& node, size_t operand) {
  constexpr size_t any = SIZE_MAX;
  static const std::map<std::string, std::pair<size_t, size_t>> operands = {
      {"Reshape", {1, 1}},
      {"Expand", {1, 1}},
      {"Tile", {1, 2}},
      {"ConstantOfShape", {0, 0}},
      {"Range", {0, 2}},
      {"Slice", {1, 4}},
      {"Resize", {1, 3}},
      {"Upsample", {1, 1}},
      {"Pad", {1, 1}},
      {"TopK", {1, 1}},
      {"Split", {1, 1}},
      {"SplitToSequence", {1, 1}},
      {"OneHot", {1, 1}},
      {"Loop", {0, 1}},
      {"If", {0, 0}},
      {"LSTM", {4, 4}},
      {"GRU", {4, 4}},
      {"RNN", {4, 4}},
      {"Squeeze", {1, 1}},
      {"Unsqueeze", {1, 1}},
      {"STFT", {1, 1}},
      {"DFT", {1, 2}},
      {"HannWindow", {0, 0}},
      {"HammingWindow", {0, 0}},
      {"BlackmanWindow", {0, 0}},
      {"MelWeightMatrix", {0, 1}},
      {"AffineGrid", {1, 1}},
      {"Col2Im", {1, 2}},
      {"CenterCropPad", {1, 1}},
      {"MaxUnpool", {2, 2}},
      {"NonZero", {0, 0}},
      {"Unique", {0, 0}},
      {"Compress", {1, 1}},
      {"NonMaxSuppression", {0, any}},
      {"BeamSearch", {1, 4}},
      {"GreedySearch", {1, 2}},
      {"GroupQueryAttention", {5, 6}}};
  const auto* found = find_value(operands, node.type);
  return found != nullptr && operand >= found->first && operand <= found->second;
}

bool reads_values(const OnnxNode& node, size_t operand) {
  static const Names of_shapes = set_of("Shape Size EyeLike RandomNormalLike RandomUniformLike");
  return !of_shapes.contains(node.type) && (node.type != "CastLike" || operand == 0);
}

class Tracer {
 public:
  explicit Tracer(const OnnxBody& graph) { add(graph); }

  InputFlow trace(const std::string& input) const;
  Names unaligned() const;

 private:
  void link(const std::string& type, const Texts& inputs, const Texts& outputs) {
    nodes_.push_back({type, inputs, outputs});
  }

  void add(const OnnxBody& graph) {
    for (const OnnxTensor& tensor : graph.initializers)
      constants_.emplace(tensor.name, to_static(tensor));
    for (const OnnxNode& node : graph.nodes) {
      if (node.type == "Constant" && !node.outputs.empty()) {
        const OnnxAttribute* value = node.find("value");
        constants_[node.outputs[0]] =
            value != nullptr && value->tensor ? to_static(*value->tensor) : StaticTensor();
      }
      link(node.type, node.inputs, node.outputs);
      for (const OnnxAttribute& attribute : node.attributes) {
        for (const OnnxBody& body : attribute.bodies) add_inner(node, body);
      }
    }
  }

  // A body's inputs come from its node's, and its outputs become the node's. The condition that a
  // loop's body gives decides whether it goes on.
  void add_inner(const OnnxNode& node, const OnnxBody& body) {
    const Texts inputs = names_of(body.inputs);
    // A loop's counter and first condition do not follow from the values that it carries.
    const int own = node.type == "Loop" && node.inputs.size() > 1 && inputs.size() > 1 ? 2 : 0;
    link("Body", Texts(node.inputs.begin(), node.inputs.begin() + own), inputs);
    link("Body", node.inputs, Texts(inputs.begin() + own, inputs.end()));
    const size_t first = nodes_.size();
    add(body);
    // What runs in a branch runs only if its condition says so.
    for (size_t i = first; i < nodes_.size() && !node.outputs.empty(); ++i)
      guards_[i].push_back(node.outputs[0]);
    link("Body", names_of(body.outputs), node.outputs);
    if (node.type == "Loop" && !body.outputs.empty())
      link("Loop", {body.outputs[0].name}, node.outputs);
  }

  std::optional<double> scalar(const OnnxNode& node, size_t operand) const {
    const auto found =
        operand < node.inputs.size() ? constants_.find(node.inputs[operand]) : constants_.end();
    if (found == constants_.end() || !found->second.elements || found->second.elements->size() != 1)
      return {};
    return found->second.elements->front();
  }

  bool needs_positive(const OnnxNode& node, size_t operand) const {
    if (node.type == "Pow") {
      const double exponent = scalar(node, 1).value_or(0.5);
      return operand == 0 && (exponent < 0 || exponent != std::floor(exponent));
    }
    return node.type == "Log" || node.type == "Sqrt" || node.type == "Reciprocal" ||
           ((node.type == "Div" || node.type == "Mod") && operand == 1);
  }

  bool keeps_sign(const OnnxNode& node) const {
    static const Names unsigning = set_of(
        "Abs Exp Sigmoid Softmax Softplus Relu Clip Max ReduceL1 ReduceL2 ReduceSumSquare "
        "LayerNormalization Equal Less Greater");
    const bool is_square = (node.type == "Pow" && scalar(node, 1) == 2) ||
                           (node.type == "Mul" && node.inputs.front() == node.inputs.back());
    return !is_square && !unsigning.contains(node.type);
  }

  std::optional<std::pair<std::string, int64_t>> axis_cut(const OnnxNode& node,
                                                          size_t operand) const {
    if (node.type == "Slice" && operand == 2 && scalar(node, 3))
      return {{node.inputs[0], static_cast<int64_t>(*scalar(node, 3))}};
    return {};
  }

  // Whether a layer with weights takes one of `resized`, or what is made of them.
  bool leads_to_work(Names resized) const {
    static const Names heavy = set_of(
        "Conv ConvTranspose ConvInteger QLinearConv MatMul MatMulInteger QLinearMatMul MatMulNBits "
        "Gemm Einsum LSTM GRU RNN");
    const auto is_resized = [&](const std::string& name) { return resized.contains(name); };
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const OnnxNode& node = nodes_[i];
      const bool is_guarded = guards_.contains(i) && any_of(guards_.at(i), is_resized);
      if (!is_guarded && none_of(node.inputs, is_resized)) continue;
      // A product of two results, as of masks' prototypes and coefficients, has no weights.
      const bool is_product = node.type == "MatMul" || node.type == "Einsum";
      if (heavy.contains(node.type) &&
          (!is_product ||
           any_of(node.inputs, [&](const std::string& name) { return constants_.contains(name); })))
        return true;
      resized.insert(node.outputs.begin(), node.outputs.end());
      resized.erase("");
    }
    return false;
  }

  std::vector<OnnxNode> nodes_;
  // By a node's place, an output of each loop or branch that it lies in.
  std::map<size_t, Texts> guards_;
  std::map<std::string, StaticTensor> constants_;
};

InputFlow Tracer::trace(const std::string& input) const {
  static const Names moving = set_of("Cast Identity Reshape Squeeze Unsqueeze Gather ReduceMax");
  static const Names repeating = set_of("Loop LSTM GRU RNN BeamSearch GreedySearch");
  InputFlow flow{input};
  // These tensors follow from the input's values, have its sign, and are those very values.
  Names derived = {input};
  Names signed_alike = {input};
  Names same = {input};
  Names resized;
  for (const OnnxNode& node : nodes_) {
    const auto pass_on = [&](Names& names) {
      names.insert(node.outputs.begin(), node.outputs.end());
      names.erase("");
    };
    for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
      const std::string& name = node.inputs[operand];
      if (!derived.contains(name) || !reads_values(node, operand)) continue;
      pass_on(derived);
      if (signed_alike.contains(name)) {
        flow.must_be_positive |= needs_positive(node, operand);
        if (keeps_sign(node)) pass_on(signed_alike);
      }
      if (same.contains(name)) {
        if (!flow.length_of) flow.length_of = axis_cut(node, operand);
        if (operand == 0 && moving.contains(node.type)) pass_on(same);
      }
      if (!is_control(node, operand)) continue;
      if (!flow.controls) flow.controls = node.type;
      flow.controls_work |= repeating.contains(node.type);
      pass_on(resized);
    }
  }
  flow.controls_work = flow.controls_work || (!resized.empty() && leads_to_work(resized));
  return flow;
}

Names Tracer::unaligned() const {
  static const Names shuffling = set_of(
      "TopK RandomNormal RandomNormalLike RandomUniform RandomUniformLike Multinomial Bernoulli "
      "EfficientNMS_TRT BatchedNMS_TRT BatchedNMSDynamic_TRT TRTBatchedNMS");
  Names names;
  for (const OnnxNode& node : nodes_) {
    const bool follows =
        any_of(node.inputs, [&](const std::string& name) { return names.contains(name); });
    if (!follows && !picks_by_value(node) && !shuffling.contains(node.type)) continue;
    names.insert(node.outputs.begin(), node.outputs.end());
    names.erase("");
  }
  return names;
}

}  // namespace

DataFlow read_data_flow(const fs::path& source_graph) {
  const std::vector<TensorSpec> inputs = read_onnx(source_graph).inputs;
  const OnnxBody graph = load_onnx_structure(source_graph);
  const Tracer tracer(graph);
  DataFlow flow;
  for (const TensorSpec& input : inputs) flow.inputs.push_back(tracer.trace(input.name));
  const Names unaligned = tracer.unaligned();
  for (const OnnxValue& output : graph.outputs)
    flow.is_unaligned.push_back(unaligned.contains(output.name));
  return flow;
}

}  // namespace headroom
