#include "app/explain/explain.h"

#include <unistd.h>

#include "analysis/estimate/board_choice.h"
#include "analysis/estimate/normality.h"
#include "analysis/logs/import.h"
#include "app/flow/flow_file.h"
#include "app/run/run.h"
#include "app/scenario/kinds.h"
#include "measure/input_provider.h"
#include "optimize/machine.h"
#include "record/requirement.h"
#include "report/result_files.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

Record explain_by_task(const TaskType& task, const ExplainRequest& request, const Catalog& catalog,
                       Progress& progress) {
  const EstimateRequest& estimate = request.estimate;
  if (request.files.size() > 1 || !estimate.precisions.empty() || !estimate.shapes.empty() ||
      estimate.batch)
    throw InputError("a {} model is explained by itself, with no --precision, --shape or --batch",
                     task.format.value());
  check_predictable(estimate.limits, true);
  const bool is_for_one = estimate.platforms.size() == 1 && estimate.modes.empty();
  Record record = task.model.estimate(request.files[0], is_for_one ? estimate.platforms[0] : Text(),
                                      catalog, progress);
  add_language_estimates(estimate, catalog, record);
  // This machine's memory is beside the point when boards were asked about.
  if (!is_for_one &&
      !(estimate.platforms.empty() && estimate.modes.empty() && estimate.limits.empty())) {
    auto& model = record.language_model.value();
    model.available_bytes = model.largest_context_tokens = std::nullopt;
    model.memory = model.bandwidth_source = std::nullopt;
    model.fits.reset();
    model.bandwidth_gb_per_s.reset();
  }
  return record;
}

// Exports the model as `run` does, and asks for the shapes that `run` would feed it.
GraphToCount export_to_count(const Scenario& scenario, const std::string& name, Count batch,
                             Progress& progress) {
  if (const Text& format = task_of(scenario.model_wrapper).format)
    throw InputError("{} is a {} model, whose work cannot be counted", name, *format);
  for (const std::string& note : scenario.notes) progress.note(note);
  const Optimization exported(scenario, progress);
  const Job job = exported.result_job();
  if (job.model.size() > 1)
    progress.note(fmt::format("Only the main one of the {} graphs of {} is counted.",
                              job.model.size(), name));
  const FetchedModel& graph = exported.main().result();
  // This refuses a model that was compiled already.
  names_model_to_count(graph.file);
  const std::vector<TensorSpec> inputs = declared_inputs(job, graph.hash(), progress);
  InputProvider provider(job);
  provider.fit(inputs);
  GraphToCount counted{name, graph.file};
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape shape = provider.inputs().at(i).shape;
    if (shape.empty()) continue;
    if (batch && has_free_batch({inputs[i]})) shape[0] = *batch;
    counted.shapes[std::to_string(i)] = to_string(shape);
  }
  return counted;
}

// A folder of results has no config.json. A checkpoint is exported only if a task claims it.
bool is_exported_first(const Resource& model, bool is_claimed) {
  if (is_folder(model)) return model.is_repository() || fs::exists(model.path / hub_config_file);
  return is_claimed && model.file_name().ends_with(".pt") &&
         (model.is_remote() || is_pickle(model.path));
}

std::string short_name(const Resource& resource) {
  const fs::path shown = resource.display;
  return is_folder(resource) ? (shown / "").parent_path().filename() : shown.stem();
}

GraphToCount graph_of_model(const std::string& location, bool needs_export,
                            const EstimateRequest& request, Progress& progress) {
  const Resource resource = parse_resource(location);
  if (!needs_export) return {short_name(resource), fetch_graph(resource, progress), request.shapes};
  std::vector<Override> overrides = {parse_override("benchmark.device=cpu")};
  for (const auto& [name, shape] : request.shapes)
    overrides.push_back({"benchmark", {"shape", name}, parse_value(shape, "--shape")});
  Machine here(progress);
  return export_to_count(load_scenario(location, overrides, here), short_name(resource),
                         request.batch, progress);
}

// Each of the flow's models is taken to run once for a frame of each of its sources.
std::vector<GraphToCount> graphs_of_flow(const std::string& path, const EstimateRequest& request,
                                         Progress& progress) {
  if (!request.shapes.empty()) throw InputError("a flow's models have their shapes in its file");
  const auto machine = machine_to_check(true, progress);
  // The graphs are counted as they are exported, whatever the flow would then make of them.
  const flow::FlowChanges plain{{parse_override("benchmark.device=cpu"),
                                 parse_override("optimizers=[]"),
                                 {"runtime", {}, {.where = "explain"}}}};
  const flow::FlowFile file = flow::load_flow(path, plain, *machine);
  std::vector<GraphToCount> graphs;
  for (const flow::FileNode& node : file.nodes) {
    if (node.scenario)
      node.blame([&] {
        graphs.insert(graphs.end(), std::max<size_t>(1, node.plan.sources.size()),
                      export_to_count(*node.scenario, node.plan.name, request.batch, progress));
      });
  }
  if (graphs.empty()) throw InputError("{} has no model to predict", path);
  return graphs;
}

Record import_logs(const Texts& files, const ExplainRequest& request, const Catalog& catalog) {
  Importer importer;
  for (const std::string& file : files) {
    if (file == "-") {
      importer.read_stream(STDIN_FILENO, "standard input");
    } else {
      importer.read_file(result_file(file));
    }
  }
  const auto first = [](const Texts& all) {
    return all.empty() || all[0] == "all" ? Text() : all[0];
  };
  Record record = importer.finish(
      catalog, {first(request.estimate.platforms), first(request.estimate.modes), request.run});
  if (record.kind == "import") {
    record.name = (files[0] == "-" ? "standard input" : fs::path(files[0]).filename().string()) +
                  (files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "");
  }
  return record;
}

Record explain_logs_and_graphs(const ExplainRequest& request, const Texts& to_export,
                               const Catalog& catalog, Progress& progress) {
  Texts models;
  Texts logs;
  const auto is_flow = [](const std::string& file) {
    return extension_of(file) != ".json" && flow::is_flow_file(file);
  };
  for (const std::string& file : request.files) {
    const bool is_model =
        file != "-" && (contains(to_export, file) || is_flow(file) || names_model_to_count(file));
    (is_model ? models : logs).push_back(file);
  }
  EstimateRequest estimate = request.estimate;
  if (models.empty() && (estimate.platforms.size() > 1 || estimate.modes.size() > 1))
    throw InputError("logs are of one platform in one mode; several are for a model's estimate");
  if (models.empty() &&
      (!estimate.precisions.empty() || !estimate.shapes.empty() || estimate.batch))
    throw InputError("--precision, --shape and --batch are for a model, and none is named");
  if (!logs.empty() && (models.size() > 1 || any_of(models, is_flow)))
    throw InputError("logs are explained with one model at a time");
  // Limits beside logs are on what those measured.
  if (!logs.empty()) estimate.limits.clear();
  check_predictable(estimate.limits, false);

  Record record = logs.empty() ? Record{.kind = "estimate"} : import_logs(logs, request, catalog);
  std::vector<GraphToCount> graphs;
  Texts names;
  for (const std::string& model : models) {
    names.push_back(short_name(parse_resource(model)));
    append(graphs, is_flow(model) ? graphs_of_flow(model, estimate, progress)
                                  : std::vector{graph_of_model(model, contains(to_export, model),
                                                               estimate, progress)});
  }
  if (!graphs.empty()) add_estimates(graphs, estimate, catalog, record);
  if (graphs.empty() && record.kind == "import") add_prediction({}, record);
  if (logs.empty()) {
    record.name = join(names, " + ");
    if (record.model) record.model->source = parse_resource(models[0]).display;
  }
  return record;
}

}  // namespace

Record explain_files(const ExplainRequest& request, const Catalog& catalog, Progress& progress) {
  const TaskType* own_task = nullptr;
  Texts to_export;
  for (const std::string& file : request.files) {
    refuse_misnamed_hub_model(file);
    const auto claim = recognize_model(file, progress);
    const TaskType* task = claim ? &task_of(preset_block(claim->preset)) : nullptr;
    if (task != nullptr && task->model.estimate) own_task = task;
    if (is_exported_first(parse_resource(file), claim.has_value())) to_export.push_back(file);
  }
  Outcome outcome{own_task != nullptr
                      ? explain_by_task(*own_task, request, catalog, progress)
                      : explain_logs_and_graphs(request, to_export, catalog, progress)};
  Record& record = outcome.record;
  const Texts limits = record.kind == "estimate" ? Texts() : request.estimate.limits;
  for (const std::string& limit : limits) check_record_key(Requirement(limit).key());
  if (!limits.empty()) record.requirements.clear();
  // A comparison's findings came from the results that it compared.
  const std::vector<Finding> compared = record.findings;
  judge_record(limits, outcome);
  if (record.kind == "comparison") record.findings = compared;
  return record;
}

}  // namespace headroom
