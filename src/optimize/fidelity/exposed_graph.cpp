#include "optimize/fidelity/exposed_graph.h"

#include <cmath>

#include "model/onnx/onnx.h"
#include "optimize/optimizers.h"
#include "optimize/precision/normal_form.h"
#include "optimize/precision/use_def.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr size_t most_layers = 400;
// All that is shown of one model stays near this size.
constexpr double shown_bytes = 200e6;

OnnxModel load_in_normal_form(const fs::path& file) {
  OnnxModel model = load_onnx_model(file);
  normalize(model);
  return model;
}

// A quantizer folds a ReLU into the range of the Q node, so the value before that node is not the
// one that the name stands for.
std::string as_read(const UseDef& flow, std::string name) {
  for (const char* type : {"QuantizeLinear", "DequantizeLinear"}) {
    const auto& uses = flow[name].uses;
    if (uses.empty() || !all_of(uses, [&](const TensorUse& use) { return use.node->is(type); }))
      break;
    name = uses[0].node->outputs.at(0);
  }
  return name;
}

}  // namespace

void start_from_graph(ModelSetup& setup) {
  std::erase_if(setup.optimizers, [](const Block& one) { return one.type == onnx_compiler; });
  for (Block& optimizer : setup.optimizers) {
    optimizer.parameters.set("compiled_model_path", nullptr);
    // The graph has the precision that its compiler was asked for.
    if (type_of(optimizer_types(), optimizer).compiles)
      optimizer.parameters.set("precision", nullptr);
  }
  setup.model_wrapper = preset_block(bare_model_preset);
  setup.model_format = onnx_format;
  setup.dataset.reset();
  setup.fallbacks.clear();
  setup.open_parameters.clear();
  for (const char* name : {"batch", "calibration"}) setup.benchmark.parameters.set(name, nullptr);
  setup.benchmark.parameters.set("shape", Json::object());
}

std::vector<TensorSpec> inputs_of_graph(const fs::path& graph) { return read_onnx(graph).inputs; }

std::vector<LayerWork> shared_layers(const fs::path& graph, const fs::path& other,
                                     const std::vector<Tensor>& inputs) {
  OnnxModel own = load_in_normal_form(graph);
  OnnxModel others = load_in_normal_form(other);
  std::map<std::string, StaticTensor> shapes;
  for (size_t i = 0; i < inputs.size(); ++i)
    shapes[own.graph.inputs.at(i).name] = {static_cast<int64_t>(inputs[i].type), inputs[i].shape};
  const UseDef own_flow(own);
  const UseDef other_flow(others);
  const auto is_float = [](const TensorDef& tensor) {
    return tensor.maker != nullptr && (tensor.type == onnx_float32 || tensor.type == onnx_float16);
  };
  const std::vector<LayerWork> all =
      filtered(count_work(own.graph, shapes, {}).layers, [&](const LayerWork& layer) {
        return layer.operations > 0 && !layer.type.ends_with("uantizeLinear") &&
               layer.type != "Cast" && is_float(own_flow[layer.output]) &&
               is_float(other_flow[layer.output]);
      });
  std::vector<LayerWork> layers;
  const size_t count = std::min(all.size(), most_layers);
  for (size_t i = 1; i <= count; ++i) layers.push_back(all[(i * all.size() / count) - 1]);
  return layers;
}

void expose_layers(const fs::path& graph, std::span<const LayerWork> layers,
                   const fs::path& target) {
  OnnxModel model = load_in_normal_form(graph);
  const Texts sources = [&] {
    const UseDef flow(model);
    return collect(layers, [&](const LayerWork& layer) { return as_read(flow, layer.output); });
  }();
  OnnxBody& body = model.graph;
  UniqueNames names(body);
  const auto constant = [&](int64_t value) {
    return body.initializers
        .emplace_back(
            make_onnx_tensor(names.take("shown.index"), onnx_int64, {1}, std::vector{value}))
        .name;
  };
  const auto add = [&](std::string type, Texts inputs, std::vector<OnnxAttribute> attributes = {}) {
    const std::string name = names.take("shown");
    body.nodes.push_back(
        {std::move(type), std::move(inputs), {name}, std::move(attributes), names.take(name)});
    return name;
  };
  const double bytes = sum_of(collect(layers, &LayerWork::bytes));
  // An odd step meets every channel and column of the usual even sizes. Slice has one from
  // opset 10.
  const int64_t step =
      model.opsets[""] < 10 ? 1 : static_cast<int64_t>(bytes / 2 / shown_bytes) | 1;
  for (const std::string& source : sources) {
    std::string shown = add("Cast", {source}, {OnnxAttribute::of_integer("to", onnx_float32)});
    if (step > 1) {
      shown = add("Reshape", {shown, constant(-1)});
      shown = add("Slice", {shown, constant(0), constant(INT32_MAX), constant(0), constant(step)});
    }
    body.outputs.push_back({shown, onnx_float32});
  }
  save_onnx_model(model, target);
}

LayerDifference difference_between(const Tensor& expected, const Tensor& found) {
  LayerDifference difference{.max_error = 0};
  double signal = 0;
  double noise = 0;
  for (int64_t i = 0, count = expected.size(); i < count; ++i) {
    const double was = expected.get(i);
    const double is = found.get(i);
    // FP16 holds an attention mask as a smaller number, or as minus infinity.
    constexpr double masked_below = -1e4;
    if (was <= masked_below && is <= masked_below) continue;
    if (std::isfinite(was) != std::isfinite(is)) ++difference.non_finite_count;
    if (!std::isfinite(was) || !std::isfinite(is)) continue;
    signal += was * was;
    noise += (was - is) * (was - is);
    difference.max_error = std::max(*difference.max_error, std::abs(was - is));
  }
  difference.relative_error = signal > 0 ? std::sqrt(noise / signal) : noise > 0 ? 1 : 0;
  return difference;
}

// Rounding errors grow slowly from layer to layer, and a fault multiplies the error at once.
const LayerDifference* find_parting(std::span<const LayerDifference> layers, double output_error) {
  if (output_error < parting_error) return nullptr;
  const LayerDifference* parting = nullptr;
  double largest_jump = 1;
  double before = parting_error / 2;
  for (const LayerDifference& layer : layers) {
    if (layer.non_finite_count > 0) return &layer;
    const double error = layer.relative_error.value_or(0);
    if (error / before > largest_jump)
      std::tie(parting, largest_jump) = std::pair(&layer, error / before);
    before = std::max(before, error);
    // From here on the two have little in common, and further jumps say nothing.
    if (error >= std::min(output_error, 1.0) / 2 && parting != nullptr) break;
  }
  return parting;
}

}  // namespace headroom
