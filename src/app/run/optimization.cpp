#include "app/run/optimization.h"

#include "app/run/preflight.h"
#include "data/selection.h"
#include "measure/check_pass.h"
#include "measure/make_job.h"
#include "optimize/examples.h"
#include "optimize/graphs.h"
#include "optimize/runtime_choice.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"
#include "tasks/stored_task.h"

namespace headroom {
namespace {

// Fetching a model may already export it.
void check_before_fetching(const Scenario& scenario, Progress& progress) {
  check_request(scenario);
  if (!scenario.dataset || !type_of(dataset_types(), *scenario.dataset).read) return;
  Block dataset = *scenario.dataset;
  prepare_dataset(dataset, progress);
  const Selection has_a_sound_list(dataset, {});
}

// Returns each graph as it was handed over, or else fetches the originals.
std::map<std::string, GraphState> open_graphs(Scenario& scenario, Progress& progress) {
  std::map<std::string, GraphState> graphs;
  if (scenario.handover) {
    graphs = scenario.handover->graphs;
    // A search varies these among scenarios that share one handover.
    for (auto& [name, graph] : graphs) {
      for (const char* key : {"threads", "cuda_graph"}) {
        if (graph.setup.runtime.parameters.declares(key) &&
            scenario.runtime.parameters.declares(key))
          graph.setup.runtime.parameters.set(key, scenario.runtime.parameters.get<Json>(key));
      }
    }
    return graphs;
  }
  if (!scenario.optimizers.empty() || needs_export(scenario) ||
      scenario.model_format != type_of(runtime_types(), scenario.runtime).format)
    check_before_fetching(scenario, progress);
  graphs[main_graph].models = {open_original(scenario, progress)};
  for (auto& [name, side] : side_setups(scenario)) {
    const FetchedModel original = open_original(side, progress);
    if (side.reason) progress.note(*side.reason);
    graphs[name] = {side, {original}};
  }
  return graphs;
}

}  // namespace

Optimization::Optimization(Scenario scenario, Progress& progress,
                           const std::optional<Target>& elsewhere)
    : scenario_(std::move(scenario)), progress_(progress) {
  std::map<std::string, GraphState> states = open_graphs(scenario_, progress);
  if (needs_calibration(scenario_.optimizers))
    hold_out_calibration(scenario_.dataset, scenario_.benchmark.parameters, progress);
  states.at(main_graph).setup = scenario_;
  for (auto& [name, state] : states)
    graphs_.try_emplace(name, name, std::move(state), progress, elsewhere);
  const size_t steps_handed_over = main().steps().size();
  // The main graph may settle the size of the pictures, which the others' samples follow.
  optimize(main_graph);
  for (const auto& [name, graph] : graphs_) {
    if (name != main_graph) optimize(name);
  }
  if (main().steps().size() > steps_handed_over) publish_task();
}

void Optimization::publish_task() const {
  const Text model = published_path(scenario_.optimizers);
  // Random weights have no task: nothing may be scored with them.
  if (!model || main().has_steps_left() || !fs::is_regular_file(*model) ||
      !task_of(scenario_.model_wrapper).make_pipeline || has_random_weights(scenario_))
    return;
  std::map<std::string, std::string> others;
  for (const auto& [name, graph] : graphs_) {
    if (name == main_graph) continue;
    if (const Text published = published_path(graph.setup().optimizers)) {
      others[name] = published_graphs_folder("") / name / fs::path(*published).filename();
      continue;
    }
    const FetchedModel& result = graph.result();
    // A module that stays in Python has no file to deploy.
    if (runs_in_python(graph.setup().runtime)) return;
    const fs::path folder = fs::path(stored_task_suffix) / name;
    others[name] = folder / result.file.filename();
    std::set<fs::path> files = result.parts();
    files.insert(result.file);
    for (const fs::path& file : files) {
      const fs::path place = folder / file.lexically_relative(result.file.parent_path());
      copy_output(file, *model + place.string(), progress_);
    }
  }
  store_task(*model, scenario_.model_wrapper, others, progress_);
}

void Optimization::optimize(const std::string& name) {
  WholeModel model{.main_hash = main().original().hash(),
                   .before_converting = [this] { check_before_converting(); }};
  model.sampling_job = [this] {
    Job job = assemble_job(&OptimizedGraph::sampling_form);
    reach_every_graph(job);
    return job;
  };
  model.wrapper = scenario_.model_wrapper;
  for (const auto& [other, graph] : graphs_) model.graphs.push_back(other);
  try {
    graphs_.at(name).optimize(model);
  } catch (const Error& error) {
    if (name == main_graph || error.code() == ExitCode::interrupted) throw;
    throw Error(error.code(), fmt::format("the {}: {}", name, error.what()));
  }
  static_cast<ModelSetup&>(scenario_) = main().setup();
}

void Optimization::check_before_converting() {
  constexpr double budget_s = 20;
  if (std::exchange(is_checked_, true) || scenario_.handover ||
      !has_real_samples(scenario_.dataset))
    return;
  const Job job = make_feeding_job(main().setup(), main().original(), progress_);
  try_original();
  check_samples(job.dataset.value(), job.sample_limit, budget_s, progress_);
}

bool Optimization::has_steps_left() const {
  return any_of(graphs_, [](const auto& entry) { return entry.second.has_steps_left(); });
}

Handover Optimization::handover() const {
  Handover handover;
  for (const auto& [name, graph] : graphs_) {
    handover.graphs[name] = graph.state();
    if (!graph.steps().empty() && runs_in_python(graph.reference_form().setup.runtime))
      handover.has_original = false;
  }
  handover.graphs.at(main_graph).setup = {};
  return handover;
}

std::vector<OptimizationStep> Optimization::steps() const {
  std::vector<OptimizationStep> all = main().steps();
  for (const auto& [name, graph] : graphs_) {
    if (name == main_graph) continue;
    append(all, graph.steps());
    // The runtime's `reason` tells this of the main graph. A graph with no step leaves it in the
    // last.
    if (graph.setup().reason && !all.empty()) all.back().notes.push_back(*graph.setup().reason);
  }
  return all;
}

Job Optimization::assemble_job(const std::function<GraphForm(const OptimizedGraph&)>& pick) const {
  Job job = main().job_for(pick(main()));
  for (const auto& [name, graph] : graphs_) {
    if (name == main_graph) continue;
    const Job own = graph.job_for(pick(graph));
    GraphSpec& spec = job.model[name] = own.main();
    if (graph.setup().graph == main_graph) spec.wrapper = own.model_wrapper;
    spec.on_cpu = own.device == "cpu";
    // An engine stays on its GPU while the other originals run on the CPU.
    if (!spec.on_cpu && std::exchange(job.device, own.device) == "cpu") job.main().on_cpu = true;
  }
  return job;
}

std::optional<Error> Optimization::try_original() const {
  return try_one_sample(assemble_job(&OptimizedGraph::reference_form), progress_);
}

Scenario Optimization::original_scenario(Device device) const {
  Scenario scenario = scenario_;
  static_cast<ModelSetup&>(scenario) = main().original_setup(device);
  Machine here(progress_);
  run_as_by_default(scenario_, scenario, here);
  auto originals = std::make_shared<Handover>();
  for (const auto& [name, graph] : graphs_) {
    ModelSetup setup = graph.original_setup({});
    setup.reason.reset();
    if (name != main_graph) route_beside(scenario, setup);
    originals->graphs[name] = {setup, {graph.original()}};
  }
  scenario.handover = originals;
  return scenario;
}

Scenario Optimization::for_result(Scenario scenario) const {
  static_cast<ModelSetup&>(scenario) = main().for_result(scenario);
  Handover results;
  for (const auto& [name, graph] : graphs_)
    results.graphs[name] = {graph.for_result(graph.setup()), {graph.result()}};
  scenario.handover = std::make_shared<Handover>(results);
  return scenario;
}

void Optimization::describe(Record& record) const {
  ModelInfo& model = record.model ? *record.model : record.model.emplace(main().result().info);
  model.random_weights = has_random_weights(scenario_);
  model.stand_in = scenario_.model_wrapper.parameters.find<bool>("stand_in") == true;
  std::map<std::string, ModelSetup> sides;
  for (const auto& [name, graph] : graphs_) {
    if (name == main_graph) continue;
    const ModelSetup& side = sides[name] = graph.setup();
    model.graphs[name] =
        fmt::format("{}, in {}{}", graph.original().info.source, side.runtime.type,
                    side.device.kind != scenario_.device.kind ? " on the CPU" : "");
  }
  std::tie(model.licence, model.licence_restriction) = licence_of(scenario_, sides);
  record.optimization = steps();
  if (record.optimization.empty()) return;
  record.original = main().original().info;
  record.fidelity = fidelity_;
}

void add_precision(Record& record) {
  if (!record.runtime || runtime_of_format(record.model.value().format).picks_precision) return;
  for (const OptimizationStep& step : record.optimization) {
    if (step.precision && step.graph == main_graph) record.runtime->precision = step.precision;
  }
}

}  // namespace headroom
