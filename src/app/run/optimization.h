// Takes each of a model's graphs through the scenario's optimizers, and checks what they made
// against the original.
#pragma once

#include "app/scenario/scenario.h"
#include "measure/evaluation.h"
#include "optimize/optimized_graph.h"

namespace headroom {

// A host does what it can towards a scenario, and a target goes on from this.
struct Handover {
  // The main graph's setup is not read, since the scenario says it.
  std::map<std::string, GraphState> graphs;
  // An original that needs Python stays behind, and its outputs come in its place.
  bool has_original = true;
  std::optional<Evaluation> reference = {};
  std::string reference_failure = {};
};

class Optimization {
 public:
  // Fetches the model, and runs whichever steps lead from it to the runtime: as a rule none. With
  // `elsewhere`, it leaves out the steps from the first that must run there.
  Optimization(Scenario scenario, Progress& progress, const std::optional<Target>& elsewhere = {});

  // Returns what has been done, for that other machine. It has no reference yet.
  Handover handover() const;
  bool has_steps_left() const;
  bool has_original() const { return !scenario_.handover || scenario_.handover->has_original; }

  // Returns the scenario with what the model's files told, with any fallback of the main graph, and
  // without the samples that calibration has taken from the dataset.
  const Scenario& scenario() const { return scenario_; }
  const OptimizedGraph& main() const { return graphs_.at(main_graph); }
  // Returns the steps of all graphs, the main one's first.
  std::vector<OptimizationStep> steps() const;
  Job result_job() const { return assemble_job(&OptimizedGraph::result_form); }

  // Changes a scenario of this model so that it runs the results, with no step.
  Scenario for_result(Scenario scenario) const;
  // Returns a scenario that runs the original as it would run alone, on this device if it can.
  Scenario original_scenario(Device device) const;

  // Returns the original's outputs on the CPU. `limit` bounds the dataset's samples, and with a
  // limit a slow model gets only as many as benchmark.check_duration allows.
  Evaluation evaluate_original(Count limit) const;
  Evaluation evaluate_result(Count limit, Count batches = {}) const;
  // Returns the fidelity of the whole model, from one of each of those two.
  Fidelity compare(const Evaluation& reference, const Evaluation& found);
  // Gives each step and the whole model their fidelity, or the reason why that cannot be told here.
  // A graph that is damaged or does not run takes its fallbacks.
  void check_steps(Count limit);
  // Does what `try_one_sample` does, for the original on the CPU.
  std::optional<Error> try_original() const;

  // Adds the original, the graphs, the steps and the fidelity.
  void describe(Record& record) const;

 private:
  void optimize(const std::string& name);
  // Stores beside the published model all that it needs to run by its path alone.
  void publish_task() const;
  void check_before_converting();
  // Returns the job of the whole model, in which `pick` gives each graph its form.
  Job assemble_job(const std::function<GraphForm(const OptimizedGraph&)>& pick) const;
  Evaluation evaluate(Job job, const std::string& label, Count limit) const;
  // Runs one step's result on the samples of the reference, and compares the two.
  Fidelity check_step(const std::string& name, size_t index, const Evaluation& reference,
                      Count limit);
  void check_against(const Evaluation& reference, Count limit);
  bool fall_back_from_check();
  // Returns where the cache keeps the verdict on the graphs as they stand, if it may keep one.
  std::optional<fs::path> verdict_file(Count limit) const;
  bool recall_verdict(const fs::path& file);
  void keep_verdict(const fs::path& file) const;

  Scenario scenario_;
  Progress& progress_;
  std::map<std::string, OptimizedGraph> graphs_;
  std::optional<Fidelity> fidelity_;
  bool is_checked_ = false;
  // The checks so far have loaded these libraries and files.
  mutable Texts software_;
  // These are the warnings of the runtimes, which the checks have added to the steps' notes.
  Texts caveats_;
};

// Machine code does not tell its precision, so this takes it from the step that lowered it.
void add_precision(Record& record);

}  // namespace headroom
