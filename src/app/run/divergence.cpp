#include "app/run/divergence.h"

#include <cmath>

#include "base/resource/cache.h"
#include "data/npy.h"
#include "optimize/examples.h"
#include "optimize/fidelity/exposed_graph.h"

namespace headroom {
namespace {

// A side is a model's last ONNX graph, and the way from there to its runtime.
class GraphSide {
 public:
  GraphSide(const Optimization& model, Progress& progress)
      : graph_(model.main().source_graph().value()),
        scenario_(model.scenario()),
        progress_(progress) {
    start_from_graph(scenario_);
  }

  const fs::path& graph() const { return graph_; }

  // Returns the graph's own outputs, and then the result of each layer.
  std::vector<Tensor> run(const Texts& inputs, std::span<const LayerWork> layers) const {
    const TemporaryFolder folder;
    Scenario scenario = scenario_;
    scenario.model_location = layers.empty() ? graph_ : folder.path() / fs::path(graph_).filename();
    if (!layers.empty()) expose_layers(graph_, layers, scenario.model_location);
    Json files = Json::object();
    for (size_t i = 0; i < inputs.size(); ++i) files[std::to_string(i)] = inputs[i];
    scenario.benchmark.parameters.set("input", files);
    return Optimization(scenario, progress_).evaluate_result({}, 1).outputs(0).value();
  }

 private:
  fs::path graph_;
  Scenario scenario_;
  Progress& progress_;
};

struct Differences {
  double output_error = 0;
  std::vector<LayerDifference> layers;
};

Differences compare_sides(const GraphSide& a, const GraphSide& b, const Texts& inputs,
                          std::span<const LayerWork> layers) {
  const std::vector<Tensor> expected = a.run(inputs, layers);
  const std::vector<Tensor> found = b.run(inputs, layers);
  if (found.size() != expected.size()) throw InputError("the two do not have the same outputs");
  const size_t own_count = expected.size() - layers.size();
  Differences all;
  for (size_t i = 0; i < expected.size(); ++i) {
    // The length of a list of boxes may differ.
    if (expected[i].size() != found[i].size()) continue;
    LayerDifference one = difference_between(expected[i], found[i]);
    if (i < own_count) {
      all.output_error =
          std::max(all.output_error, one.non_finite_count > 0 ? 1 : one.relative_error.value());
    } else {
      std::tie(one.name, one.type) =
          std::tie(layers[i - own_count].name, layers[i - own_count].type);
      all.layers.push_back(one);
    }
  }
  return all;
}

// A runtime does not fuse across a tensor that is an output, so showing all of them hides a fault
// in a fusion. This shows one at a time, and halves the layers that can hold the fault.
std::string bisect_fusions(const GraphSide& a, const GraphSide& b, const Texts& inputs,
                           std::span<const LayerWork> layers, double output_error) {
  while (layers.size() > 1) {
    const size_t middle = (layers.size() - 1) / 2;
    const Differences seen = compare_sides(a, b, inputs, layers.subspan(middle, 1));
    if (seen.output_error < output_error / 4) return layers[middle].name;
    const bool has_parted = find_parting(seen.layers, output_error) != nullptr;
    layers = has_parted ? layers.first(middle + 1) : layers.subspan(middle + 1);
  }
  return layers[0].name;
}

// These are the few batches that a conversion to FP16 would look at.
Examples examples_of(const Optimization& model, const fs::path& graph, Progress& progress) {
  Step step{&precision_optimizer(), default_block(precision_optimizer()).parameters};
  step.parameters.set("precision", "fp16");
  const Job job = model.main().job_for(model.main().sampling_form());
  return make_examples(job, inputs_of_graph(graph), step, progress);
}

bool run_alike(const Optimization& a, const Optimization& b) {
  const auto way_of = [](const Optimization& model) {
    Json runtime = model.scenario().runtime.parameters.json();
    for (const char* name : {"threads", "cuda_graph"}) runtime.erase(name);
    return Json{model.main().result().hash(), model.scenario().runtime.type, runtime,
                to_string(model.scenario().device)};
  };
  return way_of(a) == way_of(b);
}

std::optional<Divergence> trace_both(const Optimization& first, const Optimization& second,
                                     Progress& progress) {
  const GraphSide a(first, progress);
  const GraphSide b(second, progress);
  if (inputs_of_graph(a.graph()).size() != inputs_of_graph(b.graph()).size()) return {};
  const TemporaryFolder folder;
  const Examples examples = examples_of(first, a.graph(), progress);
  const std::vector<Texts> batches = examples.write(folder.path());
  const auto load = [](const std::string& file) { return load_npy(file); };
  const std::vector<LayerWork> layers =
      shared_layers(a.graph(), b.graph(), collect(batches.at(0), load));
  if (layers.empty()) return {};

  // A fault such as an overflow shows on some samples only.
  Divergence divergence{.samples = examples.origin, .output_error = -1};
  const Texts* worst = nullptr;
  for (const Texts& batch : batches) {
    const double error = compare_sides(a, b, batch, {}).output_error;
    if (error > divergence.output_error)
      std::tie(worst, divergence.output_error) = std::pair(&batch, error);
  }
  const double output_error = *divergence.output_error;
  const Differences shown = compare_sides(a, b, *worst, layers);
  divergence.layers = shown.layers;
  divergence.is_in_fusion = output_error >= parting_error && shown.output_error < output_error / 4;
  if (divergence.is_in_fusion) {
    divergence.first_layer = bisect_fusions(a, b, *worst, layers, output_error);
  } else if (const auto* parting = find_parting(shown.layers, output_error)) {
    divergence.first_layer = parting->name;
  }
  return divergence;
}

}  // namespace

std::optional<Divergence> find_divergence(const Optimization& a, const Optimization& b,
                                          Progress& progress) {
  if (!a.main().source_graph() || !b.main().source_graph() || run_alike(a, b)) return {};
  try {
    return trace_both(a, b, progress);
  } catch (const Error& error) {
    if (error.code() == ExitCode::bug) throw;
    return Divergence{.unknown_reason = error.what()};
  }
}

}  // namespace headroom
