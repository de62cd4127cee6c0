#include "tasks/presets.h"

#include <deque>

#include "base/embedded.h"
#include "base/text.h"
#include "tasks/detection/detection.h"

namespace headroom {
namespace {

ParameterSpecs model_parameters() {
  using enum ValueType;
  return {
      {"model_path", location, "The model's file, or a timm or transformers folder or repository."},
      {"model_name", text, "The model's name in reports. By default it is the file's name."},
      {"entry", text,
       "In a .py file, the module, or the class or function that makes it. By default `model`, or "
       "its only class of module."},
      {"weights_path", location,
       "A state dict or .safetensors file with the weights for a .py model."},
      {"trust_pickle", boolean, "Let a file from torch.save run any code that it names."},
      {"trust_remote_code", boolean,
       "Let a transformers repository or folder run the Python files that its config.json names."},
      {"architecture", text,
       "FAMILY:VARIANT, which builds the module for a checkpoint or for random weights."},
      {"random_weights", boolean,
       "Time the model on seeded random weights, with no download and no quality figure."},
      {"stand_in", boolean,
       "Run a shrunken copy with random weights, to try a set-up. Its times say nothing about the "
       "real model."},
      {"graphs", map_of(location),
       "The files of the model's other graphs, such as decoder or detector.", Json::object()}};
}

// With the `defaults` that the entry gives.
ParameterSpecs parameters_in(const Node& entry, const TaskType& task, const std::string& name) {
  ParameterSpecs specs = model_parameters() + task.parameters;
  if (const Node* node = entry.find("defaults")) {
    const Parameters defaults = read_parameters(specs, *node, name);
    for (ParameterSpec& spec : specs) spec.default_value = defaults.json().value(spec.name, Json());
  }
  return specs;
}

Preset read_preset(const Node& entry) {
  entry.expect_keys({"summary", "task", "defaults", "licence", "licence_restriction"}, "a preset");
  const auto* task = find_in(task_types(), entry.find("task")->text, &TaskType::name);
  ensure(task != nullptr, "a known task in the preset " + entry.key);
  const ParameterSpecs specs = parameters_in(entry, *task, entry.key);
  const auto text_of = [&](const char* key) {
    return entry.find(key) != nullptr ? entry.find(key)->text : Text();
  };
  return {{entry.key, entry.find("summary")->text, specs},
          task,
          text_of("licence"),
          text_of("licence_restriction")};
}

}  // namespace

const Registry<Preset>& presets() {
  static const Registry<Preset> all = [] {
    Registry<Preset> list = {
        {{bare_model_preset, "Any model, on random or given inputs, with no quality figure.",
          model_parameters()},
         task_types().data()}};
    for (const EmbeddedFile& file : embedded_files()) {
      if (!file.path.starts_with("presets/")) continue;
      const Node document = parse_document(file.content, std::string(file.path));
      for (const Node& entry : document.children) list.push_back(read_preset(entry));
    }
    static std::deque<TaskType> outside_tasks;
    for (const PluginManifest& manifest : plugin_manifests("task", {"defaults"})) {
      const TaskType& task = outside_tasks.emplace_back(plugin_task(manifest));
      const ParameterSpecs specs = parameters_in(manifest.text, task, manifest.name);
      add_plugin_type(manifest, {{manifest.name, manifest.summary, specs}, &task}, list);
    }
    return list;
  }();
  return all;
}

Block preset_block(const std::string& name) {
  Texts names;
  for (const Preset& preset : presets()) {
    if (preset.name == name) return {name, read_parameters(preset.parameters, {}, name)};
    names.push_back(preset.name);
  }
  throw InputError("there is no preset '{}'; the nearest is '{}'", name, nearest(name, names));
}

const std::string& example_preset(Content content) {
  const auto unfitness = [&](const Preset& preset) {
    return std::pair(preset.name == bare_model_preset || preset.name == served_bare_preset ||
                         preset.task->feeds_on != content,
                     default_block(preset).parameters.has("model_path"));
  };
  return std::ranges::min_element(presets(), {}, unfitness)->name;
}

}  // namespace headroom
