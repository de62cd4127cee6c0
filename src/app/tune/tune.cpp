#include "app/tune/tune.h"

#include "analysis/explain/findings.h"
#include "app/scenario/kinds.h"
#include "app/scenario/limits.h"
#include "app/tune/resumable_bench.h"
#include "base/document.h"
#include "base/text.h"
#include "optimize/examples.h"
#include "optimize/language_settings.h"
#include "record/requirement.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

Goal read_objective(const std::string& name, bool maximize) {
  const std::map<std::string, Goal> named = {{"latency", {}},
                                             {"throughput", {"timing.samples_per_s", true}},
                                             {"energy", {energy_per_sample}}};
  if (named.contains(name)) {
    if (maximize && !named.at(name).maximize)
      throw InputError("--maximize is for a key of the Record, not for {}", name);
    return named.at(name);
  }
  if (!contains(name, "."))
    throw InputError(
        "the objective is latency, throughput, energy or a key such as timing.p99_ms, not '{}'",
        name);
  const Metric* metric = name.starts_with("quality.")
                             ? find_metric(standard_metrics(), name.substr(name.find('.') + 1))
                             : nullptr;
  const bool is_rate = name.ends_with("_per_s") || name.ends_with(".rtfx");
  return {name, maximize || is_rate || (metric != nullptr && metric->higher_is_better)};
}

// All are scored on the same samples, none of which any of them is calibrated on.
void hold_out_for_all(std::vector<Variant>& variants, Progress& progress) {
  if (none_of(variants,
              [](const Variant& one) { return needs_calibration(one.scenario.optimizers); }))
    return;
  Progress silent;
  for (Variant& variant : variants) {
    Scenario& own = variant.scenario;
    check_calibration_source(own.model_wrapper, own.dataset, own.benchmark.parameters);
    hold_out_calibration(own.dataset, own.benchmark.parameters,
                         &variant == variants.data() ? progress : silent);
  }
}

// What is wrong for every variant is the user's to mend, and not a table of failures.
void check_machine(const std::vector<Variant>& variants, Machine& machine) {
  const Scenario& first = variants[0].scenario;
  const bool all_need_gpu =
      all_of(variants, [](const Variant& one) { return one.scenario.device.is_cuda(); });
  machine.confirm(first.platform, all_need_gpu ? first.device : Device());
}

// A model that runs as it is has no original to be compared with.
void drop_fidelity_limits(Parameters& benchmark) {
  Texts limits = benchmark.get<Texts>("require");
  std::erase_if(limits,
                [](const std::string& limit) { return trim(limit).starts_with("fidelity."); });
  benchmark.set("require", limits);
}

void anchor(Json& location) {
  if (location.is_structured()) {
    for (Json& item : location) anchor(item);
  } else if (const std::string text = location; !contains(text, "://")) {
    location = fs::absolute(text).lexically_normal();
  }
}

void trim_block(const BlockKind& kind, Json& block) {
  Json& parameters = block["parameters"];
  for (const ParameterSpec& spec : kind.find(block["type"])->parameters) {
    if (!parameters.contains(spec.name)) continue;
    if (parameters[spec.name].is_null() || parameters[spec.name] == spec.default_value) {
      parameters.erase(spec.name);
    } else if (spec.type == ValueType::location) {
      anchor(parameters[spec.name]);
    }
  }
  if (parameters.empty()) block.erase("parameters");
}

}  // namespace

Tuned tune(const TuneRequest& request, const Texts& command, Machine& machine, Trials& trials) {
  Progress& progress = machine.progress();
  Goal goal = read_objective(request.objective.value_or("latency"), request.maximize);
  std::vector<Variant> variants;
  if (auto grid = load_grid(request.subject, request.overrides, machine)) {
    const SpaceRequest& space = request.space;
    if (!space.runtimes.empty() || !space.precisions.empty() || !space.threads.empty())
      throw InputError("{} has a grid of its own, which says what to try", request.subject);
    variants = std::move(grid->variants);
    if (!request.objective) goal = grid->goal;
  } else {
    variants = list_variants(request.subject, request.overrides, request.space, goal, machine);
    if (has_only_settings_to_search(variants[0].scenario) &&
        request.objective.value_or("latency") == "latency")
      goal.key = request_time_key;
  }
  for (const std::string& note : variants[0].scenario.notes) progress.note(note);
  goal.limits = variants[0].scenario.benchmark.parameters.get<Texts>("require");
  check_limit_keys(goal.limits);
  if (goal.key != energy_per_sample) check_record_key(goal.key);
  if (goal.needs_pipeline() && !task_of(variants[0].scenario.model_wrapper).make_scorer) {
    throw InputError("{} cannot be measured: {}", goal.pipeline_terms()[0],
                     why_no_pipeline_figure({}));
  }
  check_machine(variants, machine);
  Context context = machine.facts().context;
  context.command = command;
  hold_out_for_all(variants, progress);

  ResumableBench bench(variants, goal, request.budget_s, machine, trials);
  Searcher searcher(variants, goal, bench, request.rounds);
  Tuned tuned;
  auto& [record, failure, trace] = tuned.outcome;
  failure = why_cut_short([&] { request.exhaustive ? searcher.exhaust() : searcher.race(); });
  if (const auto index = searcher.winner()) {
    tuned.winner = variants[*index].scenario;
    if (tuned.winner->optimizers.empty()) drop_fidelity_limits(tuned.winner->benchmark.parameters);
    record = searcher.winning_record();
    record.scenario = resolved_json(*tuned.winner);
  } else {
    record.context = context;
  }
  record.name = scenario_name(variants[0].scenario);
  bench.conclude(searcher.summary(), tuned.outcome);
  const Search& search = record.search.value();
  judge_record(tuned.winner ? goal.limits : Texts(), tuned.outcome);

  if (failure || tuned.winner) return tuned;
  const auto* missed = find_in(search.candidates, "missed", &Candidate::status);
  if (missed != nullptr) {
    failure = Error(ExitCode::limit_missed, "no candidate meets " + join(goal.limits, " and "));
  } else if (!searcher.errors().empty()) {
    record.findings.insert(record.findings.begin(), searcher.errors().begin(),
                           searcher.errors().end());
    failure =
        Error(ExitCode::limit_missed, "no candidate is valid. " + why_invalid(record).value());
  } else {
    const Error cause = bench.first_failure().value_or(
        MachineError("{}", search.candidates[0].reason.value_or("the budget ran out")));
    failure = Error(cause.code(), fmt::format("no candidate could be measured: {}", cause.what()));
  }
  return tuned;
}

std::string scenario_text(const Scenario& scenario) {
  Json json = resolved_json(scenario);
  for (const BlockKind& kind : block_kinds()) {
    if (!json.contains(kind.key)) continue;
    Json& value = json[kind.key];
    for (Json& block :
         value.is_array() ? std::span(value.get_ref<Json::array_t&>()) : std::span(&value, 1))
      trim_block(kind, block);
    if (value == Json{{"type", kind.default_type}}) json.erase(kind.key);
  }
  return dump_yaml(json);
}

}  // namespace headroom
