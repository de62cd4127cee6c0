#include "app/run/analysis.h"

#include <deque>

#include "analysis/explain/slowdown.h"
#include "app/run/divergence.h"
#include "hardware/platform/host.h"

namespace headroom {
namespace {

constexpr int64_t least_rounds = 6;
constexpr int64_t most_rounds = 30;
// A gate that stays undecided fails, so it is worth more rounds.
constexpr int64_t most_gated_rounds = 100;

// Stopping at the first verdict would favour lucky ones, so a difference must clear the margin
// whole.
bool is_settled(const Comparison& comparison) {
  const auto [low, high] = comparison.ratio_ci.value();
  return comparison.verdict == "same" || low > 1 + comparison.margin ||
         high < 1 / (1 + comparison.margin);
}

}  // namespace

Rerun rerun_by_turns(const std::vector<Scenario>& scenarios, const RerunRequest& request,
                     const Texts& command, Progress& progress) {
  const Count& rounds = request.rounds;
  const Number& limit = request.limit;
  std::deque<ScenarioRun> runs;
  for (const Scenario& scenario : scenarios) runs.emplace_back(scenario, command, progress);
  const auto all_settled = [&] {
    return std::all_of(runs.begin() + 1, runs.end(), [&](const ScenarioRun& run) {
      const Comparison so_far =
          judge_pairs(runs[0].latencies_ms(), run.latencies_ms(), request.margin);
      return limit ? slowdown_of(so_far, *limit).is_decided() : is_settled(so_far);
    });
  };
  std::optional<Error> failure;
  for (int64_t round = 0;
       round < rounds.value_or(limit ? most_gated_rounds : most_rounds) && !failure; ++round) {
    if (!rounds && round >= least_rounds && round % 2 == 0 && all_settled()) break;
    // The order alternates, so that none always runs on a device that another has warmed.
    for (size_t turn = 0; turn < runs.size() && !failure; ++turn)
      failure = runs[round % 2 == 0 ? turn : runs.size() - 1 - turn].measure(1);
    // After Ctrl-C, the rounds so far are still worth showing.
    if (failure && (failure->code() != ExitCode::interrupted || round < 2)) throw Error(*failure);
  }
  Rerun rerun;
  for (ScenarioRun& run : runs) rerun.records.push_back(run.finish().record);
  for (size_t i = 1; i < runs.size() && request.compares_layers && !failure; ++i)
    rerun.divergences.push_back(
        find_divergence(runs[0].optimization(), runs[i].optimization(), progress));
  return rerun;
}

void stamp(const Texts& command, Record& record) {
  const Context here = describe_host(SystemFiles());
  Context& context = record.context ? *record.context : record.context.emplace();
  if (!context.started_at.empty()) return;
  std::tie(context.headroom_version, context.started_at, context.command) =
      std::tie(here.headroom_version, here.started_at, command);
}

}  // namespace headroom
