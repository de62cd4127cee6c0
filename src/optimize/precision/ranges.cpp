#include "optimize/precision/ranges.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "data/npy.h"
#include "model/onnx/work.h"
#include "optimize/precision/cpu_session.h"
#include "optimize/precision/normal_form.h"
#include "optimize/precision/use_def.h"

namespace headroom {
namespace {

// A Jetson's CPU does this many operations in a few seconds.
constexpr double operation_budget = 1e11;

// The output of such a node has the very values of its first input.
bool keeps_values(const OnnxNode& node) {
  return is_any_of(node, {"Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"});
}

struct Probe {
  std::string tensor;
  // This is the scalar that holds the tensor's peak.
  std::string peak;
};

// Reduces each tensor to its peak inside the graph, so that none has to be kept until the end.
class ProbeAttacher {
 public:
  explicit ProbeAttacher(OnnxModel& model) : names_(model.graph) {
    const UseDef flow(model);
    for_each_body(model.graph, [&](const OnnxBody& body) {
      for (const OnnxValue& value : body.inputs) {
        if (value.type == onnx_float32) wanted_.insert(value.name);
      }
    });
    for (const OnnxNode* node : flow.nodes()) {
      if (keeps_values(*node)) continue;
      for (const std::string& name : node->outputs) {
        if (flow[name].type == onnx_float32) wanted_.insert(name);
      }
    }
  }

  // Appends the peaks to the body's outputs.
  std::vector<Probe> attach(OnnxBody& body) {
    std::vector<Probe> probes;
    const auto add = [&](const std::string& name) {
      if (wanted_.contains(name)) probes.push_back({name, name});
    };
    for (const OnnxValue& value : body.inputs) add(value.name);
    for (OnnxNode& node : body.nodes) {
      std::ranges::for_each(node.outputs, add);
      if (is_any_of(node, {"If", "Loop"})) pass_out(node, probes);
    }
    // ONNX Runtime works towards the last node first, so this order reduces each tensor at once.
    for (Probe& probe : probes | std::views::reverse) {
      const std::string magnitude = names_.take("magnitude");
      body.nodes.push_back({"Abs", {probe.peak}, {magnitude}});
      probe.peak = names_.take("peak");
      body.nodes.push_back(
          {"ReduceMax", {magnitude}, {probe.peak}, {OnnxAttribute::of_integer("keepdims", 0)}});
    }
    for (const Probe& probe : probes) body.outputs.push_back({probe.peak, onnx_float32});
    return probes;
  }

 private:
  // A loop stacks a further output of its body. A branch gives 0 for the other branch's tensors.
  void pass_out(OnnxNode& node, std::vector<Probe>& probes) {
    std::vector<OnnxBody*> bodies;
    for (OnnxAttribute& attribute : node.attributes) {
      for (OnnxBody& body : attribute.bodies) bodies.push_back(&body);
    }
    for (OnnxBody* body : bodies) {
      for (const Probe& inner : attach(*body)) {
        probes.push_back({inner.tensor, node.outputs.emplace_back(names_.take("peaks"))});
        for (OnnxBody* other : bodies) {
          if (other != body) add_zero_output(*other);
        }
      }
    }
  }

  void add_zero_output(OnnxBody& body) {
    const std::string name = names_.take("zero");
    const OnnxTensor zero = make_onnx_tensor("", onnx_float32, {}, std::vector{0.0F});
    body.nodes.push_back({"Constant", {}, {name}, {OnnxAttribute::of_tensor("value", zero)}});
    body.outputs.push_back({name, onnx_float32});
  }

  UniqueNames names_;
  std::unordered_set<std::string> wanted_;
};

void drop_unknown_operators(OnnxBody& graph) {
  std::unordered_set<std::string> lost;
  const auto is_lost = [&](const std::string& name) {
    return !name.empty() && lost.contains(name);
  };
  std::vector<OnnxNode> left;
  for (OnnxNode& node : graph.nodes) {
    if (traits_of_operator(node) == nullptr || any_of(node.inputs, is_lost)) {
      lost.insert(node.outputs.begin(), node.outputs.end());
    } else {
      left.push_back(std::move(node));
    }
  }
  graph.nodes = std::move(left);
  std::erase_if(graph.outputs, [&](const OnnxValue& value) { return is_lost(value.name); });
}

std::vector<Tensor> load_sample(const Texts& files, const OnnxBody& graph) {
  ensure(files.size() == graph.inputs.size(), "a file for each input");
  std::vector<Tensor> tensors;
  for (const OnnxValue& input : graph.inputs) {
    tensors.push_back(
        load_npy(files[tensors.size()]).copy_as(data_type_numbered(input.type).value()));
    tensors.back().name = input.name;
  }
  return tensors;
}

size_t affordable_samples(const fs::path& model, const std::vector<Tensor>& sample) {
  std::map<std::string, StaticTensor> inputs;
  for (const Tensor& input : sample)
    inputs[input.name] = {static_cast<int64_t>(input.type), input.shape};
  double operations = 1;
  const OnnxBody graph = load_onnx_structure(model);
  for (const LayerWork& layer : count_work(graph, inputs, {}).layers)
    operations += layer.operations;
  return static_cast<size_t>(std::ceil(operation_budget / operations));
}

Ranges run_probes(OnnxModel model, const std::vector<Texts>& samples, const fs::path& file) {
  std::unordered_map<std::string, std::string> tensor_of;
  for (const Probe& probe : ProbeAttacher(model).attach(model.graph))
    tensor_of[probe.peak] = probe.tensor;
  Ranges ranges;
  if (tensor_of.empty() || samples.empty()) return ranges;
  std::erase_if(model.graph.outputs,
                [&](const OnnxValue& value) { return !tensor_of.contains(value.name); });
  save_onnx_model(model, file);
  const auto session = open_plain_session(file);
  ranges.sample_count =
      std::min(samples.size(), affordable_samples(file, load_sample(samples[0], model.graph)));
  for (size_t i = 0; i < ranges.sample_count; ++i) {
    session->set_inputs(
        load_sample(samples[i * samples.size() / ranges.sample_count], model.graph));
    session->enqueue();
    for (const Tensor& output : session->fetch_outputs()) {
      const auto peak = static_cast<float>(output.get(0));
      if (!std::isfinite(peak) || peak <= 0) continue;
      float& largest = ranges.peaks[tensor_of.at(output.name)];
      largest = std::max(largest, peak);
    }
  }
  return ranges;
}

}  // namespace

Ranges measure_ranges(const OnnxModel& model, const std::vector<Texts>& samples,
                      const fs::path& scratch) {
  Ranges ranges;
  std::string failure;
  for (const bool is_whole : {true, false}) {
    OnnxModel probed = model;
    if (!is_whole) drop_unknown_operators(probed.graph);
    try {
      ranges = run_probes(std::move(probed), samples, scratch / "probed.onnx");
      break;
    } catch (const Error& error) {
      if (error.code() == ExitCode::bug) throw;
      if (is_whole) failure = error.what();
    }
  }
  ranges.failure = failure;
  for_each_body(model.graph, [&](const OnnxBody& body) {
    for (const OnnxNode& node : body.nodes) {
      if (keeps_values(node) && ranges.peaks.contains(node.inputs.at(0)))
        ranges.peaks.emplace(node.outputs.at(0), ranges.peaks.at(node.inputs[0]));
    }
  });
  return ranges;
}

}  // namespace headroom
