#include "app/run/analysis.h"

#include <unistd.h>

#include <deque>

#include "analysis/explain/findings.h"
#include "analysis/explain/slowdown.h"
#include "analysis/logs/import.h"
#include "app/run/divergence.h"
#include "hardware/platform/host.h"
#include "measure/input_provider.h"
#include "optimize/machine.h"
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

struct CountedGraph {
  fs::path file;
  EstimateRequest request;
};

// Exports the model as `run` does, and asks for the shapes that `run` would feed it.
CountedGraph export_to_count(const std::string& location, EstimateRequest request,
                             Progress& progress) {
  std::vector<Override> overrides = {parse_override("benchmark.device=cpu")};
  for (const auto& [name, shape] : request.shapes)
    overrides.push_back({"benchmark", {"shape", name}, parse_value(shape, "--shape")});
  Machine here(progress);
  const Scenario scenario = load_scenario(location, overrides, here);
  if (const Text& format = task_of(scenario.model_wrapper).format)
    throw InputError("{} is a {} model, whose work cannot be counted", location, *format);
  for (const std::string& note : scenario.notes) progress.note(note);
  const Optimization exported(scenario, progress);
  const Job job = exported.result_job();
  if (job.model.size() > 1)
    progress.note(fmt::format("Only the main one of its {} graphs is counted.", job.model.size()));
  const FetchedModel& graph = exported.main().result();
  const std::vector<TensorSpec> inputs = declared_inputs(job, graph.hash(), progress);
  InputProvider provider(job);
  provider.fit(inputs);
  request.shapes.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape shape = provider.inputs().at(i).shape;
    if (shape.empty()) continue;
    if (request.batch && has_free_batch({inputs[i]})) shape[0] = *request.batch;
    request.shapes[std::to_string(i)] = to_string(shape);
  }
  return {graph.file, request};
}

// A folder of results has no config.json. A checkpoint is exported only if a task claims it.
bool is_exported_first(const Resource& model, bool is_claimed) {
  if (is_folder(model)) return model.is_repository() || fs::exists(model.path / hub_config_file);
  return is_claimed && model.file_name().ends_with(".pt") &&
         (model.is_remote() || is_pickle(model.path));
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
  Texts to_export;
  for (const std::string& file : request.files) {
    refuse_misnamed_hub_model(file);
    const auto claim = recognize_model(file, progress);
    const TaskType* task = claim ? &task_of(preset_block(claim->preset)) : nullptr;
    if (task != nullptr && task->model.estimate)
      return explain_by_task(*task, request, catalog, progress);
    if (is_exported_first(parse_resource(file), claim.has_value())) to_export.push_back(file);
  }
  Importer importer;
  Text model;
  Texts names;
  for (const std::string& file : request.files) {
    if (file == "-") {
      importer.read_stream(STDIN_FILENO, names.emplace_back("standard input"));
    } else if (contains(to_export, file) || names_model_to_count(file)) {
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
    const CountedGraph graph = to_export.empty()
                                   ? CountedGraph{fetch_graph(resource, progress), estimate}
                                   : export_to_count(*model, estimate, progress);
    add_estimates(graph.file, graph.request, catalog, record);
    if (names.empty()) {
      const fs::path shown = resource.display;
      record.name = is_folder(resource) ? (shown / "").parent_path().filename() : shown.stem();
      record.model->source = resource.display;
    }
  }
  // A comparison's findings came from the results that it compared.
  if (record.kind != "comparison") record.findings = find_all(record);
  return record;
}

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
