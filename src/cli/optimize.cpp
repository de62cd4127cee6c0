// `optimize` without the stages that follow it.
#include "analysis/explain/rules.h"
#include "app/budget/budget.h"
#include "app/run/weight_quantization.h"
#include "app/scenario/input_files.h"
#include "app/scenario/limits.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "optimize/graphs.h"
#include "tasks/original_model.h"

namespace headroom {
namespace {

// A file's limits on a measurement are for its `test` stage, but a flag is for this command.
void refuse_limits_on_measurements(const ScenarioFlags& flags) {
  for (const std::string& limit : load_limits("", flags.overrides())) {
    if (!is_known_after_optimizing(limit))
      throw InputError("`optimize` measures nothing, so it cannot check {}; use `headroom run`",
                       limit);
  }
}

// Gives the last optimizer a place for its result in the folder, unless it has one.
void place_result(const fs::path& folder, Scenario& scenario) {
  Block& last = scenario.optimizers.back();
  if (!folder.empty() && !last.parameters.has("compiled_model_path"))
    last.parameters.set("compiled_model_path",
                        folder / ("optimized" + type_of(optimizer_types(), last).extension()));
  refuse_replacing_inputs(scenario);
}

ExitCode quantize_weights(const Scenario& scenario, const RunOptions& options, Console& console) {
  options.scenario.testbed.refuse("`optimize` for this model");
  const fs::path folder = options.folder(fresh_folder(scenario_name(scenario)));
  ResultFiles files = options.result_files(folder);
  const fs::path place = folder.empty() ? folder : place_of_weights(scenario, folder);
  ResultFiles all = files;
  if (!place.empty()) all.others[place] = "";
  check_writable(all, {options.scenario.subject}, input_files(scenario));
  return deliver_outcome(quantize_and_judge(scenario, place, options.command, console),
                         options.json, files, console);
}

// The search has checked the winner, whose steps are in the cache, so this only copies it.
void publish_winner(Scenario winner, Testbed& testbed, Record& record) {
  winner.benchmark.parameters.set("check_duration", 1e-3);
  winner.benchmark.parameters.set("require", Json::array());
  const Outcome published = testbed.optimize(winner);
  if (published.failure) throw Error(*published.failure);
  for (size_t i = 0; i < record.optimization.size(); ++i)
    record.optimization[i].path = published.record.optimization.at(i).path;
}

}  // namespace

ExitCode optimize_within_budget(const RunOptions& options, Testbed& testbed, Console& console) {
  ScenarioFlags flags = options.scenario;
  BudgetRequest request{.subject = flags.subject,
                        .max_drop = read_share(options.max_drop, "--max-drop").value(),
                        .budget_s = options.budget_s.value_or(BudgetRequest().budget_s)};
  if (request.max_drop >= 1) throw InputError("--max-drop must be under 100%");
  if (!flags.precision.empty()) request.precision = std::exchange(flags.precision, "");
  request.overrides = flags.overrides();
  Scenario scenario = load_scenario(flags.subject, request.overrides, testbed);
  if (scenario.optimizers.empty() && !model_hooks(scenario.model_wrapper).why_untunable) {
    flags.optimizers = {"auto"};
    request.overrides = flags.overrides();
    scenario = load_scenario(flags.subject, request.overrides, testbed);
  }
  const fs::path folder = options.folder(fresh_folder(scenario_name(scenario)));
  ResultFiles files = options.result_files(folder);
  const fs::path recipe = folder / "winner.yml";
  if (!folder.empty()) files.others[recipe] = "";
  if (!scenario.optimizers.empty()) place_result(folder, scenario);
  check_writable(files, {flags.subject}, input_files(scenario));

  Tuned tuned = search_within_budget(request, options.command, testbed, *testbed.trials());
  files.others.clear();
  if (tuned.winner && !folder.empty()) {
    files.others[recipe] = scenario_text(*tuned.winner);
    console.note("The winner, as a scenario: " + recipe.string());
  }
  if (tuned.winner) place_result(folder, *tuned.winner);
  if (tuned.winner && published_path(tuned.winner->optimizers))
    publish_winner(*tuned.winner, testbed, tuned.outcome.record);
  return deliver_outcome(tuned.outcome, options.json, files, console);
}

ExitCode optimize_alone(Scenario scenario, const RunOptions& options, Testbed& testbed,
                        Console& console) {
  if (model_hooks(scenario.model_wrapper).precision_parameter)
    return quantize_weights(scenario, options, console);
  refuse_limits_on_measurements(options.scenario);
  if (scenario.optimizers.empty()) {
    console.note("The scenario has no optimizers, so the model stays as it is.");
    const auto limits = scenario.benchmark.parameters.get<Texts>("require");
    if (none_of(limits, is_known_after_optimizing)) return ExitCode::done;
    const ResultFiles files = options.result_files();
    check_writable(files, {options.scenario.subject}, input_files(scenario));
    return deliver_outcome(testbed.optimize(scenario), options.json, files, console);
  }
  const Scenario as_written = scenario;
  const fs::path folder = options.folder(
      published_path(scenario.optimizers) ? fs::path() : fresh_folder(scenario_name(scenario)));
  place_result(folder, scenario);
  const ResultFiles files = options.result_files(folder);
  check_writable(files, {options.scenario.subject}, input_files(scenario));
  return deliver_outcome(withdraw_if_damaged(testbed.optimize(scenario), as_written, console),
                         options.json, files, console);
}

Outcome withdraw_if_damaged(Outcome outcome, const Scenario& scenario, Console& console) {
  const Text published = published_path(scenario.optimizers);
  if (!published || !is_damaged(outcome.record)) return outcome;
  for (OptimizationStep& step : outcome.record.optimization) {
    const fs::path path = step.path;
    const bool is_published =
        path == *published || resolves_inside(path, published_graphs_folder(*published));
    if (!is_published || !fs::is_regular_file(path)) continue;
    step.path = fs::path(path).replace_extension(".damaged" + path.extension().string());
    if (const Text kept = move_into_place(path, step.path)) console.note(*kept);
    console.note(fmt::format("The broken model is set aside as {}", step.path));
  }
  return outcome;
}

}  // namespace headroom
