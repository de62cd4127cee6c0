#include "scenario/check.h"

#include "core/plugin.h"
#include "core/text.h"
#include "dataset/selection.h"
#include "platform/peaks.h"
#include "resource/archive.h"
#include "runtime/registry.h"
#include "scenario/graphs.h"
#include "scenario/job.h"
#include "scenario/language_model.h"
#include "scenario/text_to_image.h"
#include "task/presets.h"

namespace headroom {

namespace {

class KeptNotes : public Progress {
 public:
  explicit KeptNotes(Texts& notes) : notes_(notes) {}
  void note(std::string_view message) override { notes_.emplace_back(message); }

 private:
  Texts& notes_;
};

}  // namespace

Texts check_scenario(const Scenario& scenario) {
  Texts notes;
  Progress silent;
  const Parameters& platform = scenario.platform.parameters;
  const auto is_remote = [](const std::string& location) {
    return parse_resource(location).is_remote();
  };
  if (std::ranges::any_of(platform.get<Texts>("platforms_definitions"), is_remote)) {
    notes.emplace_back(
        "The platform was not checked, since its definitions would have to be downloaded.");
  } else if (const Catalog catalog = load_catalog(platform, silent); platform.has("name")) {
    const PlatformDefinition& named = catalog.named(platform.get<std::string>("name"));
    if (platform.has("mode")) find_mode(named.info, platform.get<std::string>("mode"));
    if (scenario.model_format == diffusers_format) {
      if (const Text reason = why_too_large_for(named.info, scenario)) notes.push_back(*reason);
    }
  }

  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  if (!runs_in_python(scenario.runtime) && find_plugin(runtime.plugin).empty())
    notes.push_back(fmt::format("This build has no {} plug-in to run it.", runtime.plugin));
  if (const auto [licence, restriction] = licence_of(scenario); restriction)
    notes.push_back(
        fmt::format("The model's licence is {}. {}", licence.value_or(""), *restriction));
  if (scenario.model_format == gguf_format) {
    std::ranges::move(check_language_files(scenario), std::back_inserter(notes));
    return notes;
  }
  if (scenario.model_location.empty()) {
    notes.emplace_back("The model was not checked, since it would have to be built.");
  } else if (is_remote(scenario.model_location)) {
    notes.emplace_back("The model was not checked, since it would have to be downloaded.");
  } else {
    Scenario without_weights = scenario;
    without_weights.model_wrapper.parameters.set("weights_path", nullptr);
    // It may be meant for another machine.
    without_weights.model_wrapper.parameters.set("check_memory", false);
    fetch_original(without_weights, silent);
  }

  if (!scenario.dataset || !type_of(dataset_types(), *scenario.dataset).read ||
      scenario.dataset->type == shapes_dataset_name)
    return notes;
  Block dataset = *scenario.dataset;
  const DatasetType& type = type_of(dataset_types(), dataset);
  for (const char* name : {"dataset_root", "labels", "annotations"}) {
    if (!dataset.parameters.has(name)) continue;
    const Resource part = parse_resource(dataset.parameters.get<std::string>(name));
    const bool is_file = name != std::string_view("dataset_root") ||
                         (type.content != Content::classes && !has_archive_extension(part.path));
    if (part.is_remote() ||
        !((is_file && fs::is_regular_file(part.path)) ||
          (name == std::string_view("dataset_root") && fs::is_directory(part.path)))) {
      notes.push_back(fmt::format(
          "The dataset was not checked, since {} is not here or not unpacked.", part.display));
      return notes;
    }
  }
  dataset.parameters.set("download_dataset", false);
  KeptNotes kept(notes);
  if (type.prepare) type.prepare(dataset.parameters, kept);
  const Selection selection(dataset, {});
  notes.push_back(fmt::format("The dataset has {} {}, of which {} would be scored.",
                              selection.dataset_count(),
                              type.content == Content::classes
                                  ? fmt::format("images in {} classes", selection.labels().size())
                                  : "samples",
                              selection.count()));
  return notes;
}

}  // namespace headroom
