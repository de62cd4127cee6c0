#include "app/tune/trials.h"

#include "analysis/estimate/model_work.h"
#include "app/run/identity.h"
#include "app/run/run.h"
#include "base/json_fields.h"
#include "optimize/fidelity/fidelity.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr double brief_warm_up_s = 0.05;
// A round lasts as long as a percentile needs.
constexpr double pipeline_patience_s = 24 * 3600;

// Returns how many samples a timing may take. Scoring is a stage of its own.
Count samples_to_time(const Variant& variant, const TrialLength& length) {
  // A fast variant goes round these more often than a slow one, but meets no others.
  constexpr int64_t batch_count = 8;
  const Block& wrapper = variant.scenario.model_wrapper;
  const TaskType& task = task_of(wrapper);
  const Count limit = variant.scenario.sample_limit();
  // One sample gives the graph a real input.
  if (!task.make_scorer || length.pipeline_batches == 0) return 1;
  // Such a pipeline sees each sample once, and its first ones are not like the rest.
  if (task.signature(wrapper.parameters).is_stateful) return length.needs_pipeline ? limit : 1;
  return std::min(limit.value_or(INT64_MAX), batch_count * variant.batch().value_or(1));
}

}  // namespace

Optimization& LocalTrials::optimized(const Variant& variant) {
  const std::pair key(variant.family, variant.batch());
  if (failures_.contains(key)) throw Error(failures_.at(key));
  try {
    Scenario scenario = variant.scenario;
    // Variants share these paths, so only the winner's scenario writes to them.
    for (Block& optimizer : scenario.optimizers)
      optimizer.parameters.set("compiled_model_path", nullptr);
    return optimized_.try_emplace(key, scenario, progress_).first->second;
  } catch (const Error& error) {
    failures_.emplace(key, error);
    throw;
  }
}

Record LocalTrials::time(const Variant& variant, const TrialLength& length) {
  const Optimization& optimization = optimized(variant);
  Scenario scenario = optimization.for_result(variant.scenario);
  Parameters& benchmark = scenario.benchmark.parameters;
  if (length.iterations || length.duration_s) {
    benchmark.set("iterations", fields::encode(length.iterations));
    benchmark.set("duration", fields::encode(length.duration_s));
  }
  // A CPU is warm after the first runs, and a heat that is not has two more after it.
  if (length.is_brief && !scenario.device.is_cuda() && !benchmark.has("warm_up"))
    benchmark.set("warm_up", brief_warm_up_s);
  benchmark.set("require", Json::array());
  benchmark.set("profile", false);
  for (const char* file : {"predictions", "render"}) benchmark.set(file, nullptr);
  scenario.report.parameters.set("report_name", variant.name);
  if (length.needs_pipeline) benchmark.set("max_duration", pipeline_patience_s);
  scenario.inference_loop = {
      "LocalSequentialInferenceLoop",
      Parameters(Json{{"inference_limit", fields::encode(samples_to_time(variant, length))}})};
  ScenarioRun run(scenario, command_, progress_);
  run.leave_unscored(length.pipeline_batches);
  if (length.times_nodes) run.want_layers();
  run.measure(1);
  Outcome outcome = run.finish();
  if (outcome.failure) throw Error(*outcome.failure);
  Record& record = outcome.record;
  record.quality.reset();
  optimization.describe(record);
  add_precision(record);
  if (const Text graph = optimization.main().source_graph(); graph && length.times_nodes)
    record.layers = time_nodes(*graph, record);
  return record;
}

std::string LocalTrials::stamp_software(const Record& record) {
  return stamp_environment(software_of(record));
}

Record LocalTrials::score(const Variant& variant) {
  if (task_of(variant.scenario.model_wrapper).format)
    return ScenarioRun(variant.scenario, command_, progress_).score();
  Optimization& optimization = optimized(variant);
  const Evaluation found = optimization.evaluate_result({});
  Record record = found.record();
  record.timing.reset();
  record.model.reset();
  optimization.describe(record);

  const bool is_own_original =
      optimization.steps().empty() &&
      !variant.scenario.runtime.parameters.find_if_declared<Json>("precision");

  const Json fed = resolved_json(optimization.scenario());
  const std::string key =
      dump_json({fed["model_wrapper"], fed.value("dataset", Json()), variant.batch().value_or(0)});
  if (is_own_original) {
    // In FP32 on the CPU it is the reference for the others, with no run of its own.
    if (!variant.scenario.device.is_cuda() && record.model->weight_type == "float32")
      references_.emplace(key, found);
    record.fidelity = compare_outputs(found, found);
    return record;
  }
  if (!references_.contains(key)) references_.emplace(key, optimization.evaluate_original({}));
  record.fidelity = optimization.compare(references_.at(key), found);
  return record;
}

}  // namespace headroom
