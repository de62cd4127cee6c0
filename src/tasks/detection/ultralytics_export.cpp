#include "tasks/detection/ultralytics_export.h"

#include "model/formats.h"
#include "model/source/conversion.h"
#include "model/source/torch_files.h"
#include "tasks/class_names.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr std::string_view ultralytics_family = "ultralytics:";

bool is_ultralytics_module(const ModelSetup& setup) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  if (!wrapper.find<std::string>("architecture").value_or("").starts_with(ultralytics_family))
    return false;
  if (setup.model_location.empty()) return true;
  const Resource model = parse_resource(setup.model_location);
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
  Json parameters;
  for (const char* name : {"trust_pickle", "end_to_end", "input_size"})
    parameters[name] = wrapper.json().value(name, Json());
  if (module.file.empty()) {
    parameters["variant"] =
        wrapper.get<std::string>("architecture").substr(ultralytics_family.size());
    parameters["stand_in"] = wrapper.find<bool>("stand_in") == true;
    parameters["classes"] = wrapper.declares("class_names") ? given_class_names(wrapper).size() : 0;
  }
  const OptimizationStep made = convert_model(
      python_export("UltralyticsToONNX", "ultralytics_to_onnx", "ultralytics", ".onnx", parameters,
                    progress),
      {module.file, {.format = pytorch_format, .sha256 = module.info.sha256}}, progress);
  FetchedModel model =
      fetch_model({.display = made.path, .path = made.path}, onnx_format, progress);
  model.info.source = module.info.source;
  return model;
}

}  // namespace

ModelHooks ultralytics_hooks() {
  return {.needs_export = is_ultralytics_module, .export_module = export_ultralytics};
}

}  // namespace headroom
