#include "app/run/analysis.h"

#include <unistd.h>

#include <deque>

#include "analysis/explain/findings.h"
#include "analysis/explain/slowdown.h"
#include "analysis/logs/import.h"
#include "hardware/platform/host.h"
#include "report/result_files.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr int64_t least_rounds = 6;
constexpr int64_t most_rounds = 30;
// A gate that stays undecided fails, so it is worth more rounds.
constexpr int64_t most_gated_rounds = 100;

Record explain_by_task(const TaskType& task, const ExplainRequest& request, const Catalog& catalog,
                       Progress& progress) {
  const EstimateRequest& estimate = request.estimate;
  if (request.files.size() > 1 || estimate.platforms.size() > 1 || !estimate.modes.empty() ||
      !estimate.precisions.empty() || !estimate.shapes.empty() || estimate.batch)
    throw InputError("a {} model is explained by itself, with at most one --platform",
                     task.format.value());
  Record record = task.model.estimate(request.files[0],
                                      estimate.platforms.empty() ? Text() : estimate.platforms[0],
                                      catalog, progress);
  record.findings = find_all(record);
  return record;
}

// Stopping at the first verdict would favour lucky ones, so a difference must clear the margin
// whole.
bool is_settled(const Comparison& comparison) {
  const auto [low, high] = comparison.ratio_ci.value();
  return comparison.verdict == "same" || low > 1 + comparison.margin ||
         high < 1 / (1 + comparison.margin);
}

}  // namespace

Record explain_files(const ExplainRequest& request, const Catalog& catalog, Progress& progress) {
  for (const std::string& file : request.files) {
    const auto claim = recognize_model(file, progress);
    const TaskType* task = claim ? &task_of(preset_block(claim->preset)) : nullptr;
    if (task != nullptr && task->model.estimate)
      return explain_by_task(*task, request, catalog, progress);
  }
  Importer importer;
  Text model;
  Texts names;
  for (const std::string& file : request.files) {
    if (file == "-") {
      importer.read_stream(STDIN_FILENO, names.emplace_back("standard input"));
    } else if (names_model_to_count(file)) {
      if (std::exchange(model, file)) throw InputError("explain takes one model at a time");
    } else {
      importer.read_file(result_file(file));
      names.push_back(fs::path(file).filename());
    }
  }
  const EstimateRequest& estimate = request.estimate;
  if (!model && (estimate.platforms.size() > 1 || estimate.modes.size() > 1))
    throw InputError("logs are of one platform in one mode; several are for a model's estimate");
  if (!model && (!estimate.precisions.empty() || !estimate.shapes.empty() || estimate.batch))
    throw InputError("--precision, --shape and --batch are for a model, and none is named");
  const auto first = [](const Texts& all) {
    return all.empty() || all[0] == "all" ? Text() : all[0];
  };
  Record record{.kind = "estimate"};
  if (!names.empty())
    record =
        importer.finish(catalog, {first(estimate.platforms), first(estimate.modes), request.run});
  if (record.kind == "import")
    record.name =
        names[0] + (names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
  if (model) {
    const Resource resource = parse_resource(*model);
    add_estimates(fetch_graph(resource, progress), estimate, catalog, record);
    if (names.empty())
      std::tie(record.name, record.model->source) =
          std::pair(fs::path(resource.display).stem(), resource.display);
  }
  // A comparison's findings came from the results that it compared.
  if (record.kind != "comparison") record.findings = find_all(record);
  return record;
}

std::vector<Record> rerun_by_turns(const std::vector<Scenario>& scenarios, Count rounds,
                                   double margin, Number limit, const Texts& command,
                                   Progress& progress) {
  std::deque<ScenarioRun> runs;
  for (const Scenario& scenario : scenarios) runs.emplace_back(scenario, command, progress);
  const auto all_settled = [&] {
    return std::all_of(runs.begin() + 1, runs.end(), [&](const ScenarioRun& run) {
      const Comparison so_far = judge_pairs(runs[0].latencies_ms(), run.latencies_ms(), margin);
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
  std::vector<Record> records;
  for (ScenarioRun& run : runs) records.push_back(run.finish().record);
  return records;
}

void stamp(const Texts& command, Record& record) {
  const Context here = describe_host(SystemFiles());
  Context& context = record.context ? *record.context : record.context.emplace();
  if (!context.started_at.empty()) return;
  std::tie(context.headroom_version, context.started_at, context.command) =
      std::tie(here.headroom_version, here.started_at, command);
}

}  // namespace headroom
