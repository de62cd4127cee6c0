#include "app/budget/budget.h"

#include "app/budget/recipe_search.h"
#include "app/scenario/limits.h"
#include "app/scenario/source.h"
#include "app/tune/resumable_bench.h"
#include "measure/check_pass.h"
#include "optimize/examples.h"
#include "optimize/graphs.h"
#include "optimize/number_formats.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr const char* origin = "--max-drop";
// This leaves 5,000 for the final score, which settle a budget of 1% for most classifiers.
constexpr int64_t usual_sample_limit = 6000;

void check_subject(const Scenario& scenario) {
  const TaskType& task = task_of(scenario.model_wrapper);
  if (task.model.precision_parameter) {
    throw InputError(
        "--max-drop does not search this model's types; name one with --precision, and limit its "
        "loss as in --require 'quality.kl_divergence<0.05'");
  }
  if (const Text& reason = task.model.why_untunable) throw InputError("{}", *reason);
  if (has_random_weights(scenario))
    throw InputError("--max-drop needs real weights, since random ones have no quality to lose");
  if (!has_real_samples(scenario.dataset) || !scenario.dataset->parameters.declares("split_part"))
    throw InputError(
        "--max-drop needs samples to judge by; name some with --dataset. They need no labels");
}

class Recipes {
 public:
  Recipes(const BudgetRequest& request, Machine& machine)
      : request_(request), machine_(machine), plain_(load(request.overrides)) {
    check_subject(plain_);
    for (const std::string& note : plain_.notes) machine.progress().note(note);
    if (plain_.optimizers.empty())
      throw InputError("--max-drop needs an optimizer, such as `optimizers: auto`");
    target_ = machine.target_for(plain_.platform, plain_.device);
    if (!target_.native) {
      throw MachineError(
          "--max-drop times each candidate, so it must run on {}; run it there, or name that "
          "machine with --target",
          target_.name);
    }
    // The result says how the samples were divided.
    Progress silent;
    hold_out_calibration(plain_.dataset, plain_.benchmark.parameters, silent);
  }

  const Scenario& plain() const { return plain_; }

  std::vector<Variant> floats() const {
    std::vector<Variant> all;
    if (plain_.device.is_cuda() || request_.precision == "fp16")
      all.push_back(in_precision("fp16"));
    all.push_back(in_precision("fp32"));
    return all;
  }

  std::vector<Variant> quantized() const {
    if (request_.precision == "fp16" || request_.precision == "fp32") return {};
    std::vector<Variant> all;
    for (const std::string& format :
         request_.precision ? Texts{*request_.precision} : quantized_formats_of(target_)) {
      try {
        Variant variant = in_precision(format);
        check_number_format({nullptr, recipe_of(variant.scenario)}, target_,
                            variant.scenario.runtime);
        all.push_back(std::move(variant));
      } catch (const InputError& error) {
        if (request_.precision) throw;
        machine_.progress().note(fmt::format("{} is left out: {}", format, error.what()));
      }
    }
    return all;
  }

 private:
  Scenario load(const std::vector<Override>& overrides) const {
    return load_scenario(request_.subject, overrides, machine_);
  }

  // All recipes score the same samples, none of which any of them is calibrated on.
  Variant in_precision(const std::string& precision) const {
    std::vector<Override> overrides = request_.overrides;
    overrides.push_back({"optimizers", {"precision"}, parse_value(precision, origin)});
    Scenario scenario = load(overrides);
    // A fallback would be measured under this recipe's name.
    scenario.fallbacks.clear();
    scenario.dataset = plain_.dataset;
    scenario.dataset->parameters.set("split_part", "search");
    if (!scenario.sample_limit()) {
      scenario.inference_loop = {"LocalSequentialInferenceLoop",
                                 Parameters(Json{{"inference_limit", usual_sample_limit}})};
    }
    return {precision, precision, precision, scenario};
  }

  const BudgetRequest& request_;
  Machine& machine_;
  Scenario plain_;
  Target target_;
};

}  // namespace

Tuned search_within_budget(const BudgetRequest& request, const Texts& command, Machine& machine,
                           Trials& trials) {
  const Recipes recipes(request, machine);
  const Texts limits = recipes.plain().benchmark.parameters.get<Texts>("require");
  check_limit_keys(limits);
  std::vector<Variant> all = recipes.floats();
  const std::vector<Variant> floats = all;
  const std::vector<Variant> quantized = recipes.quantized();
  append(all, quantized);
  // The main graph's time says little of a model that runs others too.
  const Goal goal = side_setups(recipes.plain()).empty() ? Goal() : Goal{"pipeline.p50_ms"};
  ResumableBench bench(all, goal, request.budget_s, machine, trials);
  RecipeSearch search(floats, quantized, goal, request.max_drop, bench, machine.progress());

  Tuned tuned;
  auto& [record, failure, trace] = tuned.outcome;
  failure = why_cut_short([&] {
    search.run();
    if (search.winner() == nullptr) {
      const std::string reason = search.summary().candidates.back().reason.value_or("");
      const Error cause = bench.first_failure().value_or(InputError("{}", reason));
      throw Error(cause.code(),
                  fmt::format("the float model could not be judged: {}", cause.what()));
    }
    const Record score = search.confirm();
    record = search.winner()->timings.back();
    std::tie(record.quality, record.outputs, record.fidelity) =
        std::tie(score.quality, score.outputs, score.fidelity);
    if (!record.optimization.empty() && record.optimization.back().graph == main_graph)
      record.optimization.back().fidelity = record.fidelity;
    tuned.winner = on_final_samples(search.winner()->variant).scenario;
    record.scenario = resolved_json(*tuned.winner);
  });
  if (!tuned.winner) record.context.emplace(machine.facts().context).command = command;
  record.name = scenario_name(recipes.plain());
  bench.conclude(search.summary(), tuned.outcome);
  judge_record(tuned.winner ? limits : Texts(), tuned.outcome);
  return tuned;
}

}  // namespace headroom
