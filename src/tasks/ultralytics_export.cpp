#include "model/formats.h"
#include "model/source/conversion.h"
#include "model/source/model_files.h"
#include "tasks/class_names.h"
#include "tasks/presets.h"
#include "tasks/ultralytics.h"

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
  if (!module.file.empty() && has_default(preset, "model_path") &&
      !has_default(preset, "architecture")) {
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
  const fs::path file =
      export_in_python({"UltralyticsToONNX", "ultralytics_to_onnx", "ultralytics", ".onnx"},
                       {module.file, {.format = pytorch_format, .sha256 = module.info.sha256}},
                       parameters, progress);
  FetchedModel model = fetch_model({.display = file, .path = file}, onnx_format, progress);
  model.info.source = module.info.source;
  return model;
}

}  // namespace

ModelHooks ultralytics_hooks() {
  return {.needs_export = is_ultralytics_module, .export_module = export_ultralytics};
}

}  // namespace headroom
