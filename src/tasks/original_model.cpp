#include "tasks/original_model.h"

#include "base/resource/cache.h"
#include "model/formats.h"
#include "model/source/conversion.h"
#include "model/source/model_files.h"
#include "tasks/hub_config.h"
#include "tasks/presets.h"
#include "tasks/stored_task.h"

namespace headroom {
namespace {

Texts location_parameters(const Block& wrapper, bool of_models) {
  const Texts& own = model_hooks(wrapper).model_parameters;
  Texts names;
  for (const ParameterSpec& spec : type_of(presets(), wrapper).parameters) {
    const bool is_model = spec.name == "model_path" || spec.name == "weights_path" ||
                          spec.name == "graphs" || contains(own, spec.name);
    if (spec.type == ValueType::location && is_model == of_models) names.push_back(spec.name);
  }
  return names;
}

// An architecture builds its own graphs, which a repository's ready export may not match.
bool is_for_module(const Resource& folder, const Parameters& wrapper, Progress& progress) {
  return !holds_onnx_model(folder, progress) ||
         (wrapper.has("architecture") && holds_torch_model(folder, progress));
}

FetchedModel fetch_module(const Resource& resource, const ModelSetup& setup, Progress& progress) {
  FetchedModel model = fetch_torch_model(resource, setup.model_wrapper.parameters, setup.graph,
                                         model_hooks(setup.model_wrapper).companions, progress);
  if (setup.module_input_size && model.recipe.contains("build"))
    model.recipe["build"]["input_size"] = *setup.module_input_size;
  return model;
}

// A preset that was written for this very model also knows its licence.
std::optional<Recognition> claim_by_preset(const std::string& location) {
  for (const Preset& preset : presets()) {
    if (find_in(preset.parameters, "model_path", &ParameterSpec::name)->default_value == location)
      return Recognition{preset.name, "a model that Headroom knows by name"};
  }
  return {};
}

std::optional<Recognition> claim_by_files(const ModelFolder& folder) {
  for (const TaskType& task : task_types()) {
    if (auto claim = task.model.recognize ? task.model.recognize(folder) : std::nullopt)
      return claim;
  }
  const std::string architecture = folder.architecture();
  if (architecture.empty()) return {};
  return Recognition{bare_model_preset,
                     fmt::format("of the class {}, for which Headroom has no task", architecture)};
}

FetchedModel export_by_family(const FetchedModel& module, Progress& progress) {
  const fs::path file = export_in_python({"PyTorchToONNX", "family_to_onnx", "torch", ".onnx"},
                                         module, module.recipe, progress);
  FetchedModel model = fetch_model({.display = file, .path = file}, onnx_format, progress);
  model.info.source = module.info.source;
  return model;
}

}  // namespace

const ModelHooks& model_hooks(const Block& wrapper) { return task_of(wrapper).model; }

Texts model_parameters_of(const Block& wrapper) { return location_parameters(wrapper, true); }
Texts file_parameters_of(const Block& wrapper) { return location_parameters(wrapper, false); }

std::optional<Recognition> recognize_model(const std::string& location, Progress& progress) {
  const ModelFolder folder(location, progress);
  const Resource& model = folder.model();
  if (auto claim =
          model.is_remote() ? claim_by_preset(location) : stored_task(model.path, progress))
    return claim;
  try {
    return claim_by_files(folder);
  } catch (const Json::exception& error) {
    throw InputError("the metadata of {} is damaged: {}", model.display, error.what());
  } catch (const Error& error) {
    // One file can be fetched and timed even if the server does not list its repository.
    if (!model.is_on_hub || model.is_repository() || error.code() == ExitCode::interrupted) throw;
  }
  return {};
}

void check_model_settings(const ModelSetup& setup) {
  const TaskType& task = task_of(setup.model_wrapper);
  if (task.model.check_settings) task.model.check_settings(setup);
  const auto* owner = find_in(task_types(), setup.model_format, &TaskType::format);
  if (owner == nullptr || owner->format == task.format) return;
  Progress silent;
  const auto claim = recognize_model(setup.model_location, silent);
  throw InputError("{} is not for a {} model; use {}", setup.model_wrapper.type, setup.model_format,
                   claim ? "the preset " + claim->preset : "a preset of the task " + owner->name);
}

bool needs_export(const ModelSetup& setup) {
  const ModelHooks& hooks = model_hooks(setup.model_wrapper);
  return setup.is_exported_part || (hooks.needs_export && hooks.needs_export(setup));
}

Text why_not_at_hand(const ModelSetup& setup) {
  const bool is_built = setup.model_location.empty();
  if (!is_built && !parse_resource(setup.model_location).is_remote()) return {};
  return fmt::format("The model was not checked, since it would have to be {}.",
                     is_built ? "built" : "downloaded");
}

FetchedModel fetch_original(const ModelSetup& setup, Progress& progress) {
  if (const auto& fetch = model_hooks(setup.model_wrapper).fetch) return fetch(setup, progress);
  const Resource resource = parse_resource(setup.model_location);
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const std::string& format = setup.model_format;
  if (has_random_weights(setup) && format != pytorch_format &&
      wrapper.find<std::string>("model_path") == setup.model_location &&
      !wrapper.has("architecture"))
    throw InputError(
        "{} holds its weights; --random-weights is for a preset's architecture, or a timm or "
        "transformers model",
        resource.display);
  if (format == pytorch_format ||
      (is_folder(resource) ? is_for_module(resource, wrapper, progress) : needs_export(setup)))
    return fetch_module(resource, setup, progress);
  FetchedModel model = fetch_model(resource, format, progress);
  if (format == torchscript_format && is_pickle(model.file))
    return fetch_module(resource, setup, progress);
  for (const char* name : {"entry", "weights_path"}) {
    if (wrapper.has(name) && setup.model_location == wrapper.get<std::string>("model_path"))
      throw InputError("{} is for a PyTorch module, and {} is {}", name, resource.display, format);
  }
  return model;
}

FetchedModel open_original(ModelSetup& setup, Progress& progress) {
  const ModelHooks& hooks = model_hooks(setup.model_wrapper);
  FetchedModel model = fetch_original(setup, progress);
  const bool is_to_export = needs_export(setup) && model.info.format == pytorch_format;
  // A part of a family's model has the bare preset, whose own export is for checkpoints.
  const bool has_own_export = is_to_export && hooks.export_module && !setup.is_exported_part;
  if (has_own_export) model = hooks.export_module(model, setup.model_wrapper, progress);
  try {
    adopt_hub_config(model, setup, progress);
    if (hooks.adopt_metadata) hooks.adopt_metadata(model, setup, progress);
  } catch (const Json::exception& error) {
    throw InputError("the metadata of {} is damaged: {}", model.info.source, error.what());
  }
  // This export adds no metadata, so it can wait until the model's other files are known to be
  // sound.
  return is_to_export && !has_own_export ? export_by_family(model, progress) : model;
}

Text source_graph(const ModelSetup& setup, const FetchedModel& model) {
  if (model.info.format == onnx_format) return model.file;
  const Text named = setup.model_wrapper.parameters.find<std::string>("model_path");
  if (!named || has_random_weights(setup)) return {};
  const Resource original = parse_resource(*named);
  if (!original.file_name().ends_with(".onnx")) return {};
  const fs::path file = original.is_remote() ? cached_path(original) : fs::absolute(original.path);
  return fs::is_regular_file(file) ? Text(file) : Text();
}

}  // namespace headroom
