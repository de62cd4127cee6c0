#include "app/run/run.h"

#include "analysis/estimate/model_work.h"
#include "analysis/explain/compare.h"
#include "analysis/explain/findings.h"
#include "app/scenario/limits.h"
#include "base/interrupt.h"
#include "base/secrets.h"
#include "hardware/doctor/inspect.h"
#include "hardware/platform/gpu.h"
#include "hardware/platform/host.h"
#include "hardware/probe/ceiling.h"
#include "measure/device_lock.h"
#include "measure/make_job.h"
#include "measure/supervisor.h"
#include "optimize/fidelity/fidelity.h"
#include "optimize/runtime_choice.h"
#include "record/requirement.h"
#include "record/serialize.h"
#include "runtime/device_choice.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"

namespace headroom {
namespace {

// The original is measured on the same device, or else on the CPU, since its runtime may not be
// installed for the GPU.
std::optional<Record> measure_original(const Optimization& optimization, const Texts& command,
                                       Progress& progress) {
  if (!optimization.has_original()) {
    progress.note("The original needs Python, so it is checked on the host and not timed.");
    return {};
  }
  std::string failure;
  for (const Device device : {optimization.scenario().device, Device()}) {
    Scenario scenario = optimization.original_scenario(device);
    Parameters& benchmark = scenario.benchmark.parameters;
    benchmark.set("profile", false);
    for (const char* file : {"predictions", "render"}) benchmark.set(file, nullptr);
    benchmark.set("require", Json::array());
    if (benchmark.has("batch"))
      benchmark.set("batch", Json::array({benchmark.get<Json>("batch")[0]}));
    scenario.report.parameters.set("report_name", "original");
    try {
      const Outcome outcome = run_scenario(scenario, command, progress);
      if (outcome.failure) throw Error(*outcome.failure);
      return outcome.record;
    } catch (const Error& error) {
      failure = error.what();
      if (error.code() == ExitCode::interrupted || !scenario.device.is_cuda()) break;
    }
  }
  progress.note("The original was not measured: " + failure);
  return {};
}

void write_reference(Job job, const fs::path& file, const HeadroomGpu* gpu, Progress& progress) {
  job.check_pass = scoring_pass;
  job.reference = {.path = file, .is_to_write = true};
  const DeviceLock lock(gpu, "a reference model", progress);
  const Trial trial = run_trial(job, DeviceSensors(SystemFiles(), nullptr, nullptr), false,
                                "The reference model: ", progress);
  if (!trial.failure) return;
  fs::remove(file);
  throw Error(trial.failure->code(),
              fmt::format("the reference model failed: {}", trial.failure->what()));
}

void set_beside_original(const Record& original, Record& record) {
  record.sides = {side_of(original), side_of(record, &original)};
  record.sides[1].name = "optimized";
  if (record.fidelity) compare_scores(original, record, *record.fidelity);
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

std::optional<HeadroomGpu> describe_machine(const Parameters& platform, Device device,
                                            const Texts& command, Record& record,
                                            Progress& progress) {
  const SystemFiles files;
  Context& context = record.context.emplace(describe_host(files));
  context.command = command;
  const Catalog catalog = load_catalog(platform, progress);
  // A run on the CPU leaves CUDA alone, unless a named platform has to be told by its GPU.
  const bool needs_gpu = device.is_cuda() || platform.has("name");
  record.platform = confirm_platform(platform, catalog, files,
                                     needs_gpu ? gpu_if_present(device.index) : std::nullopt);
  std::optional<HeadroomGpu> gpu;
  if (device.is_cuda()) context.gpu = gpu_info(gpu.emplace(find_gpu(device)));
  record.device_state = inspect(files, catalog, record.platform, context.gpu);
  return gpu;
}

ScenarioRun::ScenarioRun(Scenario scenario, const Texts& command, Progress& progress)
    : scenario_(std::move(scenario)), progress_(progress) {
  Record& record = outcome_.record = {.kind = "benchmark", .name = scenario_name(scenario_)};
  // The wrong machine is refused before anything is downloaded.
  gpu_ =
      describe_machine(scenario_.platform.parameters, scenario_.device, command, record, progress);
  record.ceiling = recall_ceiling(*record.context, gpu_ ? &*gpu_ : nullptr);

  if (const Text reason = why_unmeasurable(scenario_.runtime)) throw MachineError("{}", *reason);
  Optimization& optimization = optimization_.emplace(scenario_, progress);
  optimization.check_steps(compared_samples);
  optimization.describe(record);
  record.scenario = resolved_json(optimization.scenario());
  const HeadroomGpu* gpu = gpu_ ? &*gpu_ : nullptr;
  Job job = optimization.result_job();
  if (const auto& make_reference = model_hooks(job.model_wrapper).make_reference) {
    const RunReference run = [&](const ModelSetup& setup, const FetchedModel& model,
                                 const fs::path& file) {
      write_reference(make_job(setup, model, progress), file, gpu, progress);
    };
    job.reference =
        make_reference(optimization.scenario(), optimization.main().result(), run, progress);
  }
  judging_.emplace(optimization.scenario(), job, progress);
  benchmark_ = std::make_unique<Benchmark>(std::move(job), gpu, record);
}

std::optional<Error> ScenarioRun::measure(size_t repeats, const RecordListener& so_far) {
  const RecordListener completing = [&](Record record) {
    complete(record);
    so_far(record);
  };
  return outcome_.failure = benchmark_->measure(repeats, progress_, so_far ? completing : nullptr);
}

void ScenarioRun::complete(Record& record) const {
  add_precision(record);
  if (const auto& complete_record = model_hooks(scenario_.model_wrapper).complete_record)
    complete_record(optimization_->scenario(), optimization_->main().result(), record);
  if (!record.runtime) return;
  record.runtime->settings = redact_json(record.runtime->settings);
  record.runtime->reason = optimization_->scenario().reason;
}

Outcome ScenarioRun::finish(const std::optional<Record>& original) {
  auto& [record, failure, trace] = outcome_;
  const Parameters& settings = scenario_.benchmark.parameters;
  benchmark_->conclude();
  complete(record);
  if (failure && !record.timing && (failure->code() == ExitCode::bad_input || !record.runtime))
    throw Error(*failure);
  try {
    if (!failure) judging_->score(record);
    if (!failure && settings.get<bool>("profile")) {
      trace = benchmark_->profile(ProfileDepth::kernels, progress_);
    } else if (!failure && wants_layers_) {
      benchmark_->profile(ProfileDepth::layers, progress_);
    }
  } catch (const Error& error) {
    failure = error;
  }
  try {
    if (const Text graph = record.timing ? optimization_->main().source_graph() : Text())
      add_roofline(*graph, record);
  } catch (const InputError& error) {
    progress_.note(fmt::format("There is no roofline: {}", error.what()));
  }
  if (original) set_beside_original(*original, record);
  judge_record(settings.get<Texts>("require"), outcome_);
  return outcome_;
}

Record ScenarioRun::score() {
  benchmark_->score(progress_);
  judging_->score(outcome_.record);
  complete(outcome_.record);
  judge_record({}, outcome_);
  return outcome_.record;
}

Outcome run_scenario(const Scenario& scenario, const Texts& command, Progress& progress,
                     const RecordListener& so_far) {
  ScenarioRun run(scenario, command, progress);
  const Parameters& benchmark = scenario.benchmark.parameters;
  const OptimizedGraph& made = run.optimization().main();
  if (runtime_of_format(made.result().info.format).picks_precision) run.want_layers();
  const bool failed = run.measure(benchmark.get<size_t>("repeats"), so_far).has_value();
  const bool is_original = made.steps().empty() ||
                           (made.setup().optimizers.empty() &&
                            is_usual_form(made.original().info.format, made.result().info.format));
  if (failed || is_original || benchmark.get<bool>("skip_original")) return run.finish();
  Outcome outcome = run.finish(measure_original(run.optimization(), command, progress));
  if (interrupting_signal() != 0 && !outcome.failure)
    outcome.failure = Error(ExitCode::interrupted, "interrupted while the original was measured");
  return outcome;
}

Outcome optimize_scenario(const Scenario& scenario, const Texts& command, Progress& progress) {
  Outcome outcome{{.kind = "optimization", .name = scenario_name(scenario)}, {}};
  Record& record = outcome.record;
  record.context.emplace(describe_host(SystemFiles())).command = command;
  Optimization optimization(scenario, progress);
  if (scenario.benchmark.parameters.has("predictions") ||
      scenario.benchmark.parameters.has("render"))
    progress.note("Predictions and pictures wait for `test`.");
  optimization.check_steps(scored_samples);
  optimization.describe(record);
  record.scenario = resolved_json(optimization.scenario());
  // The other limits are on a measurement, and wait for one.
  Texts limits = scenario.benchmark.parameters.get<Texts>("require");
  std::erase_if(limits, [&](const std::string& limit) {
    const bool waits = !is_known_after_optimizing(limit);
    if (waits) progress.note(fmt::format("The limit {} waits for `test`.", limit));
    return waits;
  });
  judge_record(limits, outcome);
  return outcome;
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

}  // namespace headroom
