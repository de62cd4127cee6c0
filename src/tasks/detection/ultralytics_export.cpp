#include "tasks/detection/ultralytics_export.h"

#include "model/formats.h"
#include "model/source/torch_files.h"
#include "optimize/step.h"
#include "tasks/detection/object_results.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr std::string_view ultralytics_family = "ultralytics:";

}  // namespace

bool is_ultralytics_module(const Scenario& scenario) {
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  if (!wrapper.find<std::string>("architecture").value_or("").starts_with(ultralytics_family))
    return false;
  if (scenario.model_location.empty()) return true;
  const Resource model = parse_resource(scenario.model_location);
  return model.is_remote() ? model.file_name().ends_with(".pt") : is_pickle(model.path);
}

FetchedModel export_ultralytics(const FetchedModel& module, const Block& preset,
                                Progress& progress) {
  const Parameters& wrapper = preset.parameters;
  const auto is_usual = [&, usual = preset_block(preset.type)](const char* name) {
    return wrapper.get<Json>(name) == usual.parameters.get<Json>(name);
  };
  if (!module.file.empty() && is_usual("model_path") && !is_usual("architecture")) {
    throw InputError(
        "a checkpoint has an architecture of its own; name the one of {} as the model, or add "
        "--random-weights",
        wrapper.get<std::string>("architecture"));
  }
  const OptimizerType exporter = {{"UltralyticsToONNX"}, {pytorch_format}, onnx_format, ".onnx",
                                  "ultralytics_to_onnx", "ultralytics"};
  Step step{&exporter, Parameters(Json{{"cache", true}})};
  for (const char* name : {"trust_pickle", "end_to_end", "input_size"})
    step.parameters.set(name, wrapper.find<Json>(name).value_or(Json()));
  if (module.file.empty()) {
    step.parameters.set("variant",
                        wrapper.get<std::string>("architecture").substr(ultralytics_family.size()));
    step.parameters.set("stand_in", wrapper.find<bool>("stand_in") == true);
    step.parameters.set("classes", class_names(wrapper, {}).size());
  }
  const OptimizationStep made = run_step(step, {module.file, pytorch_format, module.info.sha256},
                                         {}, {.native = true}, progress);
  FetchedModel model =
      fetch_model({.display = made.path, .path = made.path}, onnx_format, progress);
  model.info.source = module.info.source;
  return model;
}

}  // namespace headroom
