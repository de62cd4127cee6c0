#include "app/run/check.h"

#include <cmath>

#include "app/run/optimization.h"
#include "app/run/preflight.h"
#include "app/scenario/graphs.h"
#include "base/plugin.h"
#include "base/resource/archive.h"
#include "base/text.h"
#include "data/selection.h"
#include "data/text_dataset.h"
#include "hardware/platform/peaks.h"
#include "hardware/software/plugin_builder.h"
#include "measure/make_job.h"
#include "model/formats.h"
#include "optimize/plan.h"
#include "record/byte_size.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {

namespace {

class KeptNotes : public Progress {
 public:
  explicit KeptNotes(Texts& notes) : notes_(notes) {}
  void note(std::string_view message) override { notes_.emplace_back(message); }

 private:
  Texts& notes_;
};

bool is_remote(const std::string& location) { return parse_resource(location).is_remote(); }

std::optional<Error> find_missing_root(const std::optional<Block>& dataset) {
  if (!dataset || !dataset->parameters.has("dataset_root") ||
      dataset->parameters.find<Json>("download_dataset") == Json(true))
    return {};
  const Resource root = parse_resource(dataset->parameters.get<std::string>("dataset_root"));
  if (root.is_remote() || fs::exists(root.path)) return {};
  return file_error("read", root.path, ENOENT);
}

bool names_remote_file(const Scenario& scenario) {
  const auto is_link = [](const Json& value) {
    return value.is_string() && contains(value.get<std::string>(), "://") &&
           !value.get<std::string>().starts_with("file:");
  };
  Json values = scenario.model_wrapper.parameters.json();
  values.erase("model_path");
  values["input"] = scenario.benchmark.parameters.get<Json>("input");
  const Json leaves = values.flatten();
  return std::any_of(leaves.begin(), leaves.end(), is_link);
}

// Only an ONNX model is tried, since any other runs code of its own or needs an installation.
// Returns the failure of this machine's runtime, which another machine's may not share.
std::optional<Error> check_model(Scenario scenario, const FetchedModel& original, bool has_samples,
                                 Texts& notes) {
  const RuntimeType& onnx = runtime_of_format(onnx_format);
  if (original.info.format != onnx_format || find_plugin(onnx.plugin).empty() ||
      !side_scenarios(scenario).empty() || names_remote_file(scenario)) {
    notes.emplace_back("The model's files are here, but it was not tried.");
    return {};
  }
  const bool runs_as_it_is = scenario.optimizers.empty() && scenario.runtime.type == onnx.name;
  plan_steps(onnx_format, scenario.optimizers, type_of(runtime_types(), scenario.runtime).format);
  scenario.optimizers.clear();
  if (scenario.runtime.type != onnx.name) scenario.runtime = default_block(onnx);
  if (!has_samples) scenario.dataset.reset();
  Parameters& benchmark = scenario.benchmark.parameters;
  const Shape batches = benchmark.find<Shape>("batch").value_or(Shape());
  std::set<Count> tried = {Count()};
  if (!batches.empty()) tried = {std::ranges::min(batches), std::ranges::max(batches)};
  for (const Count batch : tried) {
    if (batch) benchmark.set("batch", Json::array({*batch}));
    KeptNotes kept(notes);
    const std::optional<Error> failure = Optimization(scenario, kept).try_original();
    if (!failure) continue;
    if (runs_as_it_is && !scenario.device.is_cuda()) {
      if (failure->code() != ExitCode::machine_cannot) throw Error(*failure);
      return failure;
    }
    notes.push_back(fmt::format("The model could not be tried on this CPU: {}", failure->what()));
  }
  return {};
}

}  // namespace

bool check_dataset(Block dataset, Count limit, Texts& notes, Progress& progress) {
  const DatasetType& type = type_of(dataset_types(), dataset);
  if (!type.read || dataset.type == shapes_dataset_name) return true;
  const bool downloads = dataset.parameters.find<Json>("download_dataset") == Json(true);
  for (const char* name : {"dataset_root", "labels", "annotations"}) {
    if (!dataset.parameters.has(name)) continue;
    const Resource part = parse_resource(dataset.parameters.get<std::string>(name));
    const bool is_packed = name == std::string_view("dataset_root") &&
                           fs::is_regular_file(part.path) && has_archive_extension(part.path);
    if (part.is_remote() || is_packed || (downloads && !fs::exists(part.path))) {
      notes.push_back(fmt::format("The dataset was not checked, since {} would have to be {}.",
                                  part.display, is_packed ? "unpacked" : "downloaded"));
      return false;
    }
  }
  dataset.parameters.set("download_dataset", false);
  KeptNotes kept(notes);
  if (type.prepare) type.prepare(dataset.parameters, kept);
  if (type.content == Content::text) {
    notes.push_back(fmt::format("The text has {}.", format_bytes(whole_text(dataset).size())));
    return true;
  }
  const Selection selection(dataset, {});
  notes.push_back(fmt::format("The dataset has {} {}, of which {} would be scored.",
                              selection.dataset_count(),
                              type.content == Content::classes
                                  ? fmt::format("images in {} classes", selection.labels().size())
                                  : "samples",
                              selection.count()));
  check_samples(dataset, limit, INFINITY, progress);
  return true;
}

Checked check_scenario(const Scenario& scenario, Progress& progress) {
  check_request(scenario);
  Texts notes;
  Progress silent;
  const Parameters& platform = scenario.platform.parameters;
  if (std::ranges::any_of(platform.get<Texts>("platforms_definitions"), is_remote)) {
    notes.emplace_back(
        "The platform was not checked, since its definitions would have to be downloaded.");
  } else if (const Catalog catalog = load_catalog(platform, silent); platform.has("name")) {
    const PlatformDefinition& named = catalog.named(platform.get<std::string>("name"));
    if (platform.has("mode")) find_mode(named.info, platform.get<std::string>("mode"));
  }

  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  // Which TensorRT serves depends on the GPU, and it may be another machine's.
  if (!runs_in_python(scenario.runtime) && runtime.format != tensorrt_format) {
    if (const Text lack = why_no_plugin(runtime.plugin)) notes.push_back(*lack);
  }
  if (const auto [licence, restriction] = licence_of(scenario); restriction)
    notes.push_back(
        fmt::format("The model's licence is {}. {}", licence.value_or(""), *restriction));
  std::optional<FetchedModel> original;
  const Text absence = why_not_at_hand(scenario);
  if (const auto& check_files = model_hooks(scenario.model_wrapper).check_files) {
    std::ranges::move(check_files(scenario), std::back_inserter(notes));
  } else if (absence) {
    notes.push_back(*absence);
  } else {
    Scenario without_weights = scenario;
    without_weights.model_wrapper.parameters.set("weights_path", nullptr);
    original = fetch_original(without_weights, silent);
  }

  if (const auto missing = absence ? find_missing_root(scenario.dataset) : std::nullopt)
    return {notes, missing};
  const bool has_samples =
      !scenario.dataset ||
      check_dataset(*scenario.dataset, scenario.sample_limit(), notes, progress);
  const auto obstacle =
      original ? check_model(scenario, *original, has_samples, notes) : std::nullopt;
  return {notes, obstacle};
}

}  // namespace headroom
