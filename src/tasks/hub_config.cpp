#include "tasks/hub_config.h"

#include "model/formats.h"
#include "model/onnx/onnx.h"
#include "runtime/image_input.h"
#include "tasks/class_names.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

// Returns an empty object if there is no such file.
Json read_config(const ModelFolder& home, const char* name) {
  const Json config = home.json(name);
  if (!config.is_object())
    throw InputError("the {} of {} is not a JSON object", name, home.model().display);
  return config;
}

Texts names_in_config(const Json& config) {
  const Json listed = config.value("id2label", config.value("label_names", Json()));
  return listed.is_null() ? Texts() : names_in_order(listed);
}

void adopt_names(const Json& config, Parameters& wrapper) {
  if (!lacks_class_names(wrapper)) return;
  Texts names = names_in_config(config);
  // transformers writes these when it was given no names, and for COCO's unused numbers.
  if (names.empty() || names[0] == "LABEL_0") return;
  std::ranges::replace(names, "N/A", "");
  // timm names ImageNet's larger sets by WordNet id, and describes each id apart.
  const Json descriptions = config.value("label_descriptions", Json());
  for (std::string& name : names) {
    if (name.size() == 9 && name[0] == 'n' && descriptions.contains(name))
      name += " " + descriptions[name].get<std::string>();
  }
  wrapper.set("class_names", names);
}

// An export at another size, and the user's --shape, stand above the configuration.
bool has_size_already(const FetchedModel& model, const ModelSetup& setup) {
  if (!setup.benchmark.parameters.get<Json>("shape").empty()) return true;
  if (model.info.format != onnx_format) return false;
  const std::vector<TensorSpec> inputs = read_onnx(model.file).inputs;
  return !inputs.empty() && inputs[0].shape && inputs[0].shape->size() == 4 &&
         inputs[0].shape->at(2) > 0;
}

}  // namespace

Texts names_in_order(const Json& names) {
  if (names.is_array()) return names.get<Texts>();
  Texts list;
  while (list.size() < names.size()) list.push_back(names.at(std::to_string(list.size())));
  return list;
}

Json hub_preprocessing(const ModelFolder& folder) {
  const Json config = read_config(folder, hub_config_file);
  const bool is_timm = config.contains("pretrained_cfg") || config.contains("architecture");
  return is_timm ? timm_preprocessing(config)
                 : transformers_preprocessing(read_config(folder, processor_file),
                                              config.value("model_type", ""));
}

Recognition claim_vision_model(const ModelFolder& folder, std::string preset, std::string what) {
  const Json settings = hub_preprocessing(folder);
  if (settings.empty()) return {bare_model_preset, what + " whose files do not say how to feed it"};
  const Json config = folder.config();
  Texts facts = {config.value("architecture", folder.model_type())};
  const auto classes = config.value("num_classes", config.value("id2label", Json()).size());
  if (classes > 1 && preset_block(preset).parameters.declares("class_names"))
    facts.push_back(fmt::format("{} classes", classes));
  const Json size = settings.value("input_size", Json());
  facts.push_back(size.is_null() || settings.contains("short_side")
                      ? "pictures in their own proportions"
                      : fmt::format("pictures of {}x{}", size[1].get<int>(), size[0].get<int>()));
  std::erase(facts, "");
  return {std::move(preset), fmt::format("{} ({})", what, join(facts))};
}

// The wrapper names the original even when a compiled file runs in its place.
std::optional<ModelFolder> hub_config_home(const ModelSetup& setup, Progress& progress) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const HubConfig use = task_of(setup.model_wrapper).model.hub_config;
  const bool is_built = has_random_weights(setup) && wrapper.has("architecture");
  if (use == HubConfig::ignored || is_built || !wrapper.has("model_path")) return {};
  ModelFolder folder(wrapper.get<std::string>("model_path"), progress);
  if (is_folder(folder.model()) || folder.model().is_on_hub) return folder;
  const bool is_export = folder.is_described() || use == HubConfig::beside_any_file;
  if (!is_export || !folder.has(hub_config_file)) return {};
  return folder;
}

Texts open_parameters(const ModelSetup& setup, const Texts& given) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  Progress silent;
  if (!hub_config_home(setup, silent)) return {};
  // A preset was written for its own model, and has been held against that model's pipeline.
  if (has_default(setup.model_wrapper, "model_path")) return {};
  const auto is_chosen = [&](const std::string& name) {
    return !wrapper.declares(name) || contains(given, name) ||
           !has_default(setup.model_wrapper, name);
  };
  Texts names = words(
      "input_size resize_mode crop_fraction crop_offset interpolation short_side long_side "
      "size_multiple depth_kind patch_size");
  // A normalization stands for a mean, a deviation and an order of channels.
  if (!is_chosen("normalization"))
    names.insert(names.end(), {"normalization", "mean", "std", "channel_order"});
  std::erase_if(names, is_chosen);
  return names;
}

void adopt_hub_config(const FetchedModel& model, ModelSetup& setup, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  const Texts open = std::exchange(setup.open_parameters, {});
  const auto home = hub_config_home(setup, progress);
  if (!home || (open.empty() && !wrapper.declares("class_names"))) return;
  const Json config = read_config(*home, hub_config_file);
  if (!has_random_weights(setup)) adopt_names(config, wrapper);
  if (open.empty()) return;
  if (config.value("depth_estimation_type", Json()) == "metric" && contains(open, "depth_kind"))
    wrapper.set("depth_kind", "metric");
  if (const Json side = config.value("patch_size", Json());
      side.is_number_unsigned() && side > 0 && contains(open, "patch_size"))
    wrapper.set("patch_size", side);

  Json settings = hub_preprocessing(*home);
  if (!settings.contains("resize_mode")) return;
  // A preset's architecture leaves the sides open, and so may an ONNX file.
  const bool may_vary = settings.contains("short_side") &&
                        (model.info.format != pytorch_format || wrapper.has("architecture"));
  if (may_vary || has_size_already(model, setup)) settings.erase("input_size");
  if (settings.value("interpolation", "") == "bilinear" &&
      wrapper.get<std::string>("interpolation") == "torch_bilinear")
    settings.erase("interpolation");

  // They pass the same checks as a user's values.
  const std::string& shown = home->model().display;
  const Node given = parse_document(dump_json(settings), "the configuration of " + shown);
  const Parameters checked = read_parameters(image_input_parameters(), given, shown);
  for (const std::string& name : open) {
    if (settings.contains(name)) wrapper.set(name, checked.get<Json>(name));
  }
}

}  // namespace headroom
