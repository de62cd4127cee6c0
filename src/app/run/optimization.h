// Runs a scenario's optimizers, and checks what they made against the original.
#pragma once

#include "app/run/handover.h"
#include "measure/evaluation.h"
#include "measure/make_job.h"
#include "optimize/step.h"

namespace headroom {

class Optimization {
 public:
  // Fetches the model, and runs whichever steps lead from it to the runtime: as a rule none.
  // With `elsewhere`, it leaves out the steps from the first that must run there.
  Optimization(Scenario scenario, Progress& progress, std::optional<Target> elsewhere = {});

  // What has been done, for that other machine. It has no reference yet.
  Handover handover() const;
  bool has_steps_left() const { return has_steps_left_; }
  bool has_original() const { return !scenario_.handover || scenario_.handover->has_original; }

  // With what calibration has taken from the dataset.
  const Scenario& scenario() const { return scenario_; }
  const std::vector<OptimizationStep>& steps() const { return steps_; }
  const FetchedModel& original() const { return models_.front(); }
  const FetchedModel& result() const { return models_.back(); }
  // Returns the ONNX graph that the result is, or was compiled from, if that is known.
  Text source_graph() const;
  Job result_job() const;
  // The same scenario with the result as its model, so that it runs with no step.
  Scenario for_result(Scenario scenario) const;
  // Runs the original as it is, in its own runtime, on this device if that runtime can.
  Scenario original_scenario(Device device) const;

  // Returns the original's outputs on the CPU. `limit` bounds the dataset's samples, and with a
  // limit a slow model gets only as many as benchmark.check_duration allows.
  Evaluation evaluate_original(Count limit) const;
  Evaluation evaluate_result(Count limit) const { return evaluate_here(steps_.size(), {limit}); }
  // Gives each step its fidelity, or the reason why that cannot be told here. If the result is
  // damaged or does not run, the scenario's fallbacks are tried in its place.
  void check_steps(Count limit);
  // Does what `try_one_sample` does, for the original on the CPU.
  std::optional<Error> try_original() const;
  // Adds the original, the steps and the last one's fidelity.
  void describe(Record& record) const;

 private:
  // How much of the samples an evaluation takes.
  struct Extent {
    Count samples;
    Count batches = {};
    Number seconds = {};
  };

  // Runs the steps that are left, and takes a fallback whenever one of them fails.
  void follow_plan();
  // These three return false if they have taken a fallback, whose plan is still to be followed.
  bool try_plan();
  bool settle_inputs();
  bool run_steps();
  void suit_engine(const Job& job, Parameters& compiler) const;
  // Takes the next fallback that avoids the step `culprit`, and returns false if there is none.
  bool fall_back(size_t culprit, bool is_damage, const std::string& why);
  bool fall_back_from_check();
  void check_against(const Evaluation& reference, Count limit);
  void check_before_converting();
  void add_side_graphs(bool may_run);
  bool runs_elsewhere(const Step& step) const;
  Scenario with_model(Scenario scenario, const FetchedModel& model) const;
  Job job_for(const Scenario& scenario, const FetchedModel& model) const;
  Scenario scenario_for(size_t model, Device device) const;
  Scenario fed_as_original(Scenario scenario) const;
  Evaluation evaluate(const Scenario& scenario, size_t model, const Extent& extent) const;
  Evaluation evaluate_here(size_t model, const Extent& extent) const;
  void check_step(size_t index, const Evaluation& reference, Count limit);

  Scenario scenario_;
  Progress& progress_;
  std::optional<Target> elsewhere_;
  Target target_;
  std::vector<Step> plan_;
  bool has_steps_left_ = false;
  bool is_checked_ = false;
  // The original, and then each step's result.
  std::vector<FetchedModel> models_;
  std::vector<OptimizationStep> steps_;
  // Optimizers leave these as they are.
  Model side_graphs_;
  std::map<std::string, Scenario> sides_;
  std::map<std::string, std::string> side_sources_;
  std::vector<TensorSpec> declared_;
  std::vector<Shape> shapes_;
  int64_t batch_ = 1;
};

bool has_free_batch(const std::vector<TensorSpec>& inputs);

// Machine code does not tell its precision, but the step that lowered it does.
void add_precision(Record& record);

}  // namespace headroom
