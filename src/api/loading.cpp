#include "api/loading.h"

#include "analysis/explain/findings.h"
#include "api/boundary.h"
#include "app/run/run.h"
#include "app/scenario/shorthand.h"
#include "base/interrupt_scope.h"
#include "base/secrets.h"
#include "optimize/machine.h"
#include "optimize/runtime_choice.h"
#include "record/serialize.h"
#include "tasks/presets.h"

namespace headroom::api {
namespace {

void refuse_invalid(const headroom::Record& record) {
  if (const Text errors = why_invalid(record))
    throw headroom::Error(ExitCode::limit_missed, *errors);
}

}  // namespace

void Messages::update(std::string_view activity, std::optional<double> fraction) {
  if (now_ns() - shown_ns_ < to_ns(5)) return;
  note(fraction ? fmt::format("{}: {:.0f}%", activity, 100 * *fraction) : std::string(activity));
}

void Messages::note(std::string_view message) {
  shown_ns_ = now_ns();
  if (on_message_) on_message_(one_line(redact(message)));
}

Scenario scenario_from(const ModelOptions& options, bool is_served) {
  if (options.model.empty() && options.preset.empty()) throw InputError("name a model or a preset");
  std::vector<Override> overrides;
  if (!options.optimizers.empty())
    overrides.push_back(chain_override(options.optimizers, "optimizers"));
  if (!options.precision.empty())
    overrides.push_back(
        {precision_flag, {"precision"}, parse_value(options.precision, "precision")});
  for (const auto& [key, value] : {std::pair("model_wrapper.type=", options.preset),
                                   {"runtime.type=", options.runtime},
                                   {"benchmark.device=", options.device}}) {
    if (!value.empty()) overrides.push_back(parse_override(key + value));
  }
  std::ranges::transform(options.settings, std::back_inserter(overrides), parse_override);
  Messages messages(options);
  Machine here(messages);
  Scenario scenario = load_scenario(options.model, overrides, here, nullptr, is_served);
  for (const std::string& note : scenario.notes) messages.note(note);
  for (const char* file : {"predictions", "render"})
    scenario.benchmark.parameters.set(file, nullptr);
  // A task that serves makes its own inputs, and could not check the graph against given ones.
  if (is_served && task_of(scenario.model_wrapper).make_pipeline)
    scenario.benchmark.parameters.set("input", Json::object());
  return scenario;
}

PreparedModel prepare_model(Scenario scenario, const std::optional<EngineRange>& range,
                            Progress& progress) {
  const bool is_optimized = !scenario.optimizers.empty();
  // Only calibration would read it.
  if (!is_optimized) scenario.dataset.reset();
  if (range) range->apply_to(scenario);
  headroom::Record machine;
  describe_machine(scenario.platform.parameters, scenario.device, {}, machine, progress);
  Optimization optimization(scenario, progress);
  if (is_optimized) optimization.check_steps(compared_samples);
  headroom::Record record;
  optimization.describe(record);
  record.findings = find_all(record);
  refuse_invalid(record);
  const GraphState& main = optimization.main().state();
  PreparedModel prepared{
      optimization.result_job(), main.declared,
      range && builds_for_shapes(main.setup.runtime) ? range : EngineRange::of(optimization)};
  prepared.job.dataset.reset();
  prepared.job.with_stages = false;
  return prepared;
}

Record score(const ModelOptions& options) {
  return Record::parse(with_public_errors([&] {
    const InterruptScope interrupts(options.is_cancelled);
    Messages messages(options);
    const Scenario scenario = scenario_from(options, false);
    if (!task_of(scenario.model_wrapper).make_pipeline)
      throw InputError("{} has no task to score; name a preset", scenario.model_wrapper.type);
    const headroom::Record record = ScenarioRun(scenario, {}, messages).score();
    refuse_invalid(record);
    if (record.quality) return record_text(record);
    const Text reason = record.outputs ? record.outputs->unscored_reason : Text();
    throw InputError("the model has no score: {}", reason.value_or("no dataset is named"));
  }));
}

}  // namespace headroom::api
