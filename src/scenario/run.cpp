#include "scenario/run.h"

#include "core/plugin.h"
#include "core/secrets.h"
#include "core/text.h"
#include "dataset/selection.h"
#include "doctor/inspect.h"
#include "explain/findings.h"
#include "platform/gpu.h"
#include "platform/host.h"
#include "platform/peaks.h"
#include "probe/ceiling.h"
#include "record/requirement.h"
#include "record/serialize.h"
#include "resource/cache.h"
#include "resource/digest.h"
#include "runtime/registry.h"
#include "scenario/model_files.h"
#include "scenario/model_work.h"

namespace headroom {
namespace {

using Texts = std::vector<std::string>;

Catalog load_catalog(const Parameters& platform, Progress& progress) {
  std::vector<fs::path> files;
  for (const std::string& location : platform.get<Texts>("platforms_definitions")) {
    files.push_back(fetch_file(parse_resource(location), progress));
  }
  return Catalog(files);
}

Job make_job(const Scenario& scenario, const FetchedModel& model, Progress& progress) {
  const auto local = [&](const Json& location) {
    return fetch_file(parse_resource(location), progress).string();
  };
  Job job{.runtime = scenario.runtime,
          .model_wrapper = scenario.model_wrapper,
          .dataset = scenario.dataset,
          .benchmark = scenario.benchmark.parameters,
          .device = to_string(scenario.device)};
  if (scenario.inference_loop)
    job.sample_limit = scenario.inference_loop->parameters.find<int64_t>("inference_limit");
  if (job.dataset) {
    if (const auto& prepare = type_of(dataset_types(), *job.dataset).prepare)
      prepare(job.dataset->parameters, progress);
  }
  if (Parameters& wrapper = job.model_wrapper.parameters; wrapper.has("class_names_file")) {
    wrapper.set("class_names_file", local(wrapper.get<Json>("class_names_file")));
  }
  auto inputs = job.benchmark.get<Json>("input");
  for (Json& file : inputs) file = local(file);
  job.benchmark.set("input", inputs);
  if (inputs.empty() && job.benchmark.get<Json>("shape").empty())
    job.benchmark.set("shape", shapes_from_io_spec(model.file));

  Parameters& runtime = job.runtime.parameters;
  if (!runtime.has("threads")) {
    runtime.set("threads", std::max(1, physical_core_count(SystemFiles()) /
                                           job.benchmark.get<int>("streams")));
  }
  job.model.graph_files[main_graph] = model.file;
  if (scenario.device.is_cuda()) {
    const Json identity = {model.info.sha256, model.info.external_data_sha256, runtime.json()};
    job.model.cache_folder =
        cache_folder() / "compiled" / sha256(dump_json(identity)).substr(0, 24);
  }
  return job;
}

}  // namespace

std::string scenario_name(const Scenario& scenario) {
  if (const Text title = scenario.report.parameters.find<std::string>("report_name")) return *title;
  if (const Text name = scenario.model_wrapper.parameters.find<std::string>("model_name"))
    return *name;
  const Resource model = parse_resource(scenario.model_location);
  return model.is_repository() ? fs::path(model.display).filename()
                               : fs::path(model.file_name()).stem();
}

ScenarioRun::ScenarioRun(Scenario scenario, const Texts& command, Progress& progress)
    : scenario_(std::move(scenario)), progress_(progress) {
  const SystemFiles files;
  Record& record = outcome_.record = {.kind = "benchmark", .name = scenario_name(scenario_)};
  Context& context = record.context.emplace(describe_host(files));
  context.command = command;
  record.scenario = resolved_json(scenario_);

  // The wrong machine is refused before anything is downloaded.
  const Parameters& platform = scenario_.platform.parameters;
  const Catalog catalog = load_catalog(platform, progress);
  // A run on the CPU leaves CUDA alone, unless a named platform has to be told by its GPU.
  const Device device = scenario_.device;
  const bool needs_gpu = device.is_cuda() || platform.has("name");
  record.platform = confirm_platform(platform, catalog, files,
                                     needs_gpu ? gpu_if_present(device.index) : std::nullopt);
  if (device.is_cuda()) context.gpu = gpu_info(gpu_.emplace(find_gpu(device)));

  record.device_state = inspect(files, catalog, record.platform, context.gpu);
  record.ceiling = recall_ceiling(context, gpu_ ? &*gpu_ : nullptr);

  const std::string& format = type_of(runtime_types(), scenario_.runtime).format;
  const FetchedModel model =
      fetch_model(parse_resource(scenario_.model_location), format, progress);
  record.model = model.info;
  model_file_ = model.file;
  benchmark_ = std::make_unique<Benchmark>(make_job(scenario_, model, progress),
                                           gpu_ ? &*gpu_ : nullptr, record);
}

std::optional<Error> ScenarioRun::measure(size_t repeats) {
  return outcome_.failure = benchmark_->measure(repeats, progress_);
}

Outcome ScenarioRun::finish() {
  auto& [record, failure, trace] = outcome_;
  const Parameters& settings = scenario_.benchmark.parameters;
  benchmark_->conclude();
  if (record.runtime) record.runtime->settings = redact_json(record.runtime->settings);
  if (failure && !record.timing && (failure->code() == ExitCode::bad_input || !record.runtime))
    throw Error(*failure);
  try {
    if (!failure && settings.get<bool>("profile")) trace = benchmark_->profile(progress_);
  } catch (const Error& error) {
    failure = error;
  }
  try {
    if (record.timing && record.model->format == onnx_format) add_roofline(model_file_, record);
  } catch (const InputError& error) {
    progress_.note(fmt::format("There is no roofline: {}", error.what()));
  }
  judge_record(settings.get<Texts>("require"), outcome_);
  return outcome_;
}

Outcome run_scenario(const Scenario& scenario, const Texts& command, Progress& progress) {
  ScenarioRun run(scenario, command, progress);
  run.measure(scenario.benchmark.parameters.get<size_t>("repeats"));
  return run.finish();
}

void judge_record(const Texts& requirements, Outcome& outcome) {
  Record& record = outcome.record;
  if (outcome.failure) {
    record.partial = true;
    record.error = redact(outcome.failure->what());
  }
  record.findings = find_all(record);
  if (requirements.empty()) return;
  const Json json = record;
  for (const std::string& expression : requirements)
    record.requirements.push_back(Requirement(expression).check(json));
}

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
  }

  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  if (find_plugin(runtime.plugin).empty())
    notes.push_back(fmt::format("This build has no {} plug-in to run it.", runtime.plugin));
  if (is_remote(scenario.model_location)) {
    notes.emplace_back("The model was not checked, since it would have to be downloaded.");
  } else {
    fetch_model(parse_resource(scenario.model_location), runtime.format, silent);
  }

  if (!scenario.dataset || !type_of(dataset_types(), *scenario.dataset).read) return notes;
  Block dataset = *scenario.dataset;
  for (const char* name : {"dataset_root", "labels"}) {
    if (!dataset.parameters.has(name)) continue;
    const Resource part = parse_resource(dataset.parameters.get<std::string>(name));
    if (part.is_remote() || !(name == std::string_view("labels") ? fs::is_regular_file(part.path)
                                                                 : fs::is_directory(part.path))) {
      notes.push_back(fmt::format(
          "The dataset was not checked, since {} is not here or not unpacked.", part.display));
      return notes;
    }
  }
  dataset.parameters.set("download_dataset", false);
  type_of(dataset_types(), dataset).prepare(dataset.parameters, silent);
  const Selection selection(dataset, {});
  notes.push_back(
      fmt::format("The dataset has {} images in {} classes, of which {} would be scored.",
                  selection.dataset_count(), selection.labels().size(), selection.count()));
  return notes;
}

}  // namespace headroom
