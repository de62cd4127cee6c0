// Says how each form of an OptimizedGraph is run: the original, each step's result, and the last.
#include <ranges>

#include "measure/make_job.h"
#include "model/source/conversion.h"
#include "optimize/optimized_graph.h"
#include "runtime/device_choice.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"

namespace headroom {

ModelSetup OptimizedGraph::as_stated(ModelSetup setup) {
  Parameters& runtime = setup.runtime.parameters;
  if (runtime.declares("graph_optimization")) runtime.set("graph_optimization", "basic");
  return setup;
}

ModelSetup OptimizedGraph::in_own_runtime(size_t index, Device device) const {
  ModelSetup own = setup();
  own.optimizers.clear();
  own.fallbacks.clear();
  const RuntimeType& type = runtime_of_format(state_.models[index].info.format);
  if (type.name != own.runtime.type) {
    own.runtime = default_block(type);
    own.runtime.parameters.set("threads", setup().runtime.parameters.get<Json>("threads"));
  }
  // The original opens in the interpreter that was chosen to convert it.
  if (index == 0 && type.plugin.empty() && !setup().optimizers.empty())
    own.runtime.parameters.set("python", setup().optimizers[0].parameters.get<Json>("python"));
  Texts unheard;
  own.device =
      settle_device(own.runtime, type.only == Device::Kind::cpu ? Device() : device, {}, unheard);
  return own;
}

ModelSetup OptimizedGraph::original_setup(Device device) const {
  ModelSetup own = in_own_runtime(0, device);
  own.model_format = original().info.format;
  // The reference is the model as it was saved.
  if (own.runtime.parameters.declares("precision"))
    own.runtime.parameters.set("precision", nullptr);
  if (runs_in_python(own.runtime)) own.benchmark.parameters.set("streams", 1);
  return own;
}

GraphForm OptimizedGraph::reference_form() const {
  // Machine code runs only where it was compiled for.
  const Device device = is_machine_code(original().info.format) ? setup().device : Device();
  return {as_stated(original_setup(device)), 0};
}

GraphForm OptimizedGraph::checking_form(size_t index) const {
  if (is_for_elsewhere() && is_machine_code(state_.models[index].info.format))
    throw MachineError("it is compiled for {}; `headroom run` checks it there", target_.name);
  const bool is_result = index == steps().size() && !is_for_elsewhere();
  return {is_result ? setup() : as_stated(in_own_runtime(index, {})), index};
}

GraphForm OptimizedGraph::sampling_form() const {
  // Its export needs no Python.
  const bool is_exported =
      !steps().empty() && original().info.format != onnx_format && steps()[0].format == onnx_format;
  return is_exported ? GraphForm{as_stated(in_own_runtime(1, {})), 1} : reference_form();
}

// Converters rename inputs and forget their example shapes, so a result is fed by position.
ModelSetup OptimizedGraph::fed_as_original(ModelSetup setup) const {
  if (steps().empty()) return setup;
  Parameters& benchmark = setup.benchmark.parameters;
  const Json given = benchmark.get<Json>("input");
  Json shapes = Json::object();
  Json files = Json::object();
  for (size_t i = 0; i < state_.declared.size(); ++i) {
    const std::string position = std::to_string(i);
    for (const std::string& key : {state_.declared[i].name, position}) {
      if (given.contains(key)) files[position] = given[key];
    }
    if (!state_.named_shapes[i].empty() && !files.contains(position))
      shapes[position] = state_.named_shapes[i];
  }
  bool names_batch = false;
  for (const auto& [key, sizes] : benchmark.get<GivenShapes>("shape")) {
    for (const std::string& shape : state_.named_shapes) {
      const Texts axes = split(shape, ',');
      if (parse_integer(key) || !contains(axes, key)) continue;
      shapes[key] = sizes;
      names_batch |= axes[0] == key;
    }
  }
  benchmark.set("shape", shapes);
  benchmark.set("input", files);
  if (!benchmark.has("batch") && state_.batch > 1 && !names_batch)
    benchmark.set("batch", Json::array({state_.batch}));
  return setup;
}

ModelSetup OptimizedGraph::for_result(ModelSetup setup) const {
  setup.optimizers.clear();
  setup.fallbacks.clear();
  // This has what only the original's files told.
  setup.model_wrapper = state_.setup.model_wrapper;
  setup.open_parameters.clear();
  if (steps().empty()) return setup;
  setup.model_location = result().file;
  setup.model_format = result().info.format;
  return fed_as_original(steps().back().precision == "float8" ? as_stated(setup) : setup);
}

Job OptimizedGraph::job_for(const GraphForm& form) const {
  FetchedModel model = state_.models[form.index];
  if (form.index > 0 && model.info.format == onnx_format && fs::exists(simulation_of(model.file)))
    model.file = simulation_of(model.file);
  Job job = make_job(form.index == 0 ? form.setup : fed_as_original(form.setup), model, progress_);
  // Every step's result is fed as the first ONNX graph asks, so that they all get the same values.
  const auto* source =
      find_in(state_.models, onnx_format, [](const FetchedModel& one) { return one.info.format; });
  if (source != nullptr && fs::exists(source->file)) job.source_graph = source->file;
  return job;
}

Text OptimizedGraph::source_graph() const {
  for (const FetchedModel& model : std::views::reverse(state_.models)) {
    if (model.info.format == onnx_format && fs::exists(model.file)) return model.file;
  }
  return headroom::source_graph(setup(), original());
}

}  // namespace headroom
