#include "app/run/check.h"

#include <cmath>

#include "app/run/optimization.h"
#include "app/run/preflight.h"
#include "app/run/server_run.h"
#include "base/plugin.h"
#include "base/resource/archive.h"
#include "data/dataset.h"
#include "data/made_up.h"
#include "data/selection.h"
#include "hardware/platform/peaks.h"
#include "hardware/software/plugin_builder.h"
#include "optimize/graphs.h"
#include "record/units.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"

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
  if (!dataset || !dataset->parameters.find_if_declared<Json>("dataset_root") ||
      dataset->parameters.find_if_declared<bool>("download_dataset") == true)
    return {};
  const Resource root = parse_resource(dataset->parameters.get<std::string>("dataset_root"));
  if (root.is_remote() || fs::exists(root.path)) return {};
  return file_error("read", root.path, ENOENT);
}

bool names_remote_file(const ModelSetup& scenario) {
  const auto is_link = [](const Json& value) {
    return value.is_string() && contains(value.get<std::string>(), "://") &&
           !value.get<std::string>().starts_with("file:");
  };
  Json values = scenario.model_wrapper.parameters.json();
  values.erase("model_path");
  values.erase("graphs");
  values["input"] = scenario.benchmark.parameters.get<Json>("input");
  const Json leaves = values.flatten();
  return std::any_of(leaves.begin(), leaves.end(), is_link);
}

// Returns why the model cannot be opened as it is with what this machine has, or nothing.
Text why_not_tried(const ModelSetup& scenario, const std::string& format) {
  if (scenario.model_location.empty()) return "it would have to be built";
  if (is_remote(scenario.model_location)) return "it would have to be downloaded";
  if (names_remote_file(scenario)) return "a file that it needs would have to be downloaded";
  const RuntimeType& type = runtime_of_format(format);
  const Block runtime = scenario.runtime.type == type.name ? scenario.runtime : default_block(type);
  if (model_hooks(scenario.model_wrapper).check_files)
    return "loading a model of its kind takes long";
  if (needs_export(scenario) || format != scenario.model_format || runs_in_python(runtime) ||
      is_machine_code(format))
    return "that would run code from its files";
  const bool needs_library = !type.environment.empty() && !runtime.parameters.has("library");
  if (find_plugin(type.plugin).empty() || needs_library)
    return fmt::format("{} might have to be installed first", type.name);
  return {};
}

// Tries the original at the smallest and the largest batch size.
void try_model(Scenario scenario, const RuntimeType& own_runtime, CheckResult& result) {
  const bool runs_as_it_is = scenario.optimizers.empty() &&
                             scenario.runtime.type == own_runtime.name &&
                             !scenario.device.is_cuda();
  scenario.optimizers.clear();
  scenario.fallbacks.clear();
  scenario.device = {};
  if (scenario.runtime.type != own_runtime.name) scenario.runtime = default_block(own_runtime);
  Parameters& benchmark = scenario.benchmark.parameters;
  const Shape batches = benchmark.find<Shape>("batch").value_or(Shape());
  std::set<Count> tried = {Count()};
  if (!batches.empty()) tried = {std::ranges::min(batches), std::ranges::max(batches)};
  for (const Count batch : tried) {
    if (batch) benchmark.set("batch", Json::array({*batch}));
    KeptNotes kept(result.notes);
    const std::optional<Error> failure = Optimization(scenario, kept).try_original();
    if (!failure) continue;
    if (!runs_as_it_is) {
      result.unchecked.push_back(
          fmt::format("the model, since it does not run on this CPU: {}", failure->what()));
    } else if (failure->code() == ExitCode::machine_cannot) {
      result.obstacle = failure;
    } else {
      throw Error(*failure);
    }
    return;
  }
  result.checked.emplace_back("the model, on one sample on the CPU");
}

void check_model(const Scenario& scenario, const std::string& format, CheckResult& result) {
  Text reason = why_not_tried(scenario, format);
  for (const auto& [name, side] : side_setups(scenario)) {
    const Text its = why_not_tried(side, side.model_format);
    if (its && !reason) reason = fmt::format("its {} cannot be tried: {}", name, *its);
  }
  if (reason) return result.unchecked.push_back("running the model, since " + *reason);
  try_model(scenario, runtime_of_format(format), result);
}

// Names what only a run can do: the conversions, and the work on a GPU.
void list_left_to_run(const Scenario& scenario, const std::string& format, CheckResult& result) {
  const std::string& wanted = type_of(runtime_types(), scenario.runtime).format;
  Texts steps;
  for (const Step& step : plan_steps(format, scenario.optimizers, wanted))
    steps.push_back(step.type->name);
  if (!steps.empty())
    result.unchecked.push_back(fmt::format("the work of {}, and its result", join(steps)));
  if (scenario.device.is_cuda())
    result.unchecked.push_back(fmt::format("anything on {}", to_string(scenario.device)));
}

void check_platform(const Scenario& scenario, CheckResult& result) {
  const Parameters& platform = scenario.platform.parameters;
  if (any_of(platform.get<Texts>("platforms_definitions"), is_remote))
    return result.unchecked.push_back(
        "the platform, since its definitions would have to be downloaded");
  Progress silent;
  const Catalog catalog = load_catalog(platform, silent);
  const Text name = platform.find<std::string>("name");
  if (!name) return;
  const PlatformDefinition& named = catalog.named(*name);
  if (platform.has("mode")) find_mode(named.info, platform.get<std::string>("mode"));
  result.checked.emplace_back("the platform's name");
  result.unchecked.push_back(fmt::format("whether the machine that runs it is the {}", *name));
}

// Reads the files of a model that is here, and returns the format that they turn out to have.
std::string read_model_files(Scenario scenario) {
  scenario.model_wrapper.parameters.set("weights_path", nullptr);
  Progress silent;
  return fetch_original(scenario, silent).info.format;
}

}  // namespace

void CheckResult::add(const CheckResult& part, const std::string& name) {
  const auto append = [&](const Texts& texts, Texts& all) {
    for (const std::string& text : texts) {
      const std::string named = name.empty() ? text : name + ": " + text;
      if (!contains(all, named)) all.push_back(named);
    }
  };
  append(part.notes, notes);
  append(part.checked, checked);
  append(part.unchecked, unchecked);
  if (!obstacle) obstacle = part.obstacle;
}

bool check_dataset(Block dataset, Count limit, CheckResult& result, Progress& progress) {
  const DatasetType& type = type_of(dataset_types(), dataset);
  if (!type.read || is_made_up(dataset)) return true;
  const bool downloads = dataset.parameters.find_if_declared<bool>("download_dataset") == true;
  for (const char* name : {"dataset_root", "labels", "annotations"}) {
    const Text location = dataset.parameters.find_if_declared<std::string>(name);
    if (!location) continue;
    const Resource part = parse_resource(*location);
    const bool is_packed = name == std::string_view("dataset_root") &&
                           fs::is_regular_file(part.path) && has_archive_extension(part.path);
    if (part.is_remote() || is_packed || (downloads && !fs::exists(part.path))) {
      result.unchecked.push_back(fmt::format("the dataset, since {} would have to be {}",
                                             part.display, is_packed ? "unpacked" : "downloaded"));
      return false;
    }
  }
  if (downloads) dataset.parameters.set("download_dataset", false);
  KeptNotes kept(result.notes);
  prepare_dataset(dataset, kept);
  if (type.content == Content::text) {
    result.notes.push_back(
        fmt::format("The text has {}.", format_bytes(whole_text(dataset).size())));
    result.checked.emplace_back("the dataset's text");
    return true;
  }
  const Selection selection(dataset, {});
  result.notes.push_back(
      fmt::format("The dataset has {} {}, of which {} would be scored.", selection.dataset_count(),
                  type.content == Content::classes
                      ? fmt::format("images in {} classes", selection.labels().size())
                      : "samples",
                  selection.count()));
  check_samples(dataset, limit, INFINITY, progress);
  result.checked.emplace_back("the dataset's samples");
  return true;
}

CheckResult check_scenario(const Scenario& scenario, Progress& progress) {
  CheckResult result;
  if (scenario.server) {
    read_server_inputs(scenario, progress);
    result.unchecked.emplace_back("the server, which was neither started nor asked");
    return result;
  }
  const bool is_here = !why_not_at_hand(scenario);
  // With neither its model nor its dataset here, the scenario may be meant for another machine.
  if (!is_here) result.obstacle = find_missing_root(scenario.dataset);
  Scenario local = scenario;
  if (result.obstacle) local.benchmark.parameters.set("calibration", nullptr);
  check_request(local);
  check_platform(scenario, result);

  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  // Which plug-in serves a GPU's own runtime depends on the GPU, which may be another machine's.
  if (!runs_in_python(scenario.runtime) && runtime.only != Device::Kind::cuda) {
    if (const Text lack = why_no_plugin(runtime.plugin)) {
      result.notes.push_back(*lack);
      result.unchecked.push_back(runtime.name + ", which this machine lacks");
    }
  }
  if (const auto [licence, restriction] = licence_of(scenario, side_setups(scenario)); restriction)
    result.notes.push_back(
        fmt::format("The model's licence is {}. {}", licence.value_or(""), *restriction));

  std::string format = scenario.model_format;
  if (const auto& check_files = model_hooks(scenario.model_wrapper).check_files) {
    append(result.notes, check_files(scenario));
  } else if (is_here) {
    format = read_model_files(scenario);
  }
  if (is_here) result.checked.emplace_back("the model's files");
  if (scenario.dataset && !result.obstacle &&
      !check_dataset(*scenario.dataset, scenario.sample_limit(), result, progress))
    local.dataset.reset();
  list_left_to_run(scenario, format, result);
  check_model(local, format, result);
  return result;
}

}  // namespace headroom
