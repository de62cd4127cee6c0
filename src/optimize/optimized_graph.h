// Takes one of a model's graphs through its optimizers, and on to a fallback if they fail.
#pragma once

#include "measure/job.h"
#include "optimize/step.h"
#include "tasks/model_hooks.h"
#include "tasks/task_type.h"

namespace headroom {

// Says how far a graph has come. A host sends this to the target that goes on from there.
struct GraphState {
  // The optimizers and the runtime are those of the last fallback that was taken.
  ModelSetup setup;
  // The original comes first, and then each step's result.
  std::vector<FetchedModel> models;
  std::vector<OptimizationStep> steps = {};
  // The steps were made for these inputs.
  std::vector<TensorSpec> declared = {};
  std::vector<Shape> shapes = {};
  // These are the same shapes as --shape gives them, so that named axes can still change.
  Texts named_shapes = {};
  int64_t batch = 1;
};

// Picks one of a graph's `models`, and says how to run it.
struct GraphForm {
  ModelSetup setup;
  size_t index = 0;
};

// A graph's steps need these of the whole model.
struct WholeModel {
  Texts graphs = {};
  std::string main_hash = {};
  Block wrapper = {};
  // Returns a job of all graphs in their `sampling_form`, which shows each graph's real inputs.
  std::function<Job()> sampling_job = {};
  // This is called before a conversion that is not in the cache, and may refuse by throwing.
  std::function<void()> before_converting;
};

class OptimizedGraph {
 public:
  // With `elsewhere`, the steps from the first that must run on that machine are left out.
  OptimizedGraph(std::string name, GraphState state, Progress& progress,
                 std::optional<Target> elsewhere)
      : name_(std::move(name)),
        state_(std::move(state)),
        progress_(progress),
        elsewhere_(std::move(elsewhere)) {}

  // Runs the steps that are left, and takes a fallback whenever one of them fails.
  void optimize(const WholeModel& model);
  // Takes the next fallback that avoids the step `culprit`, and returns false if there is none.
  // `optimize` has to follow.
  bool fall_back(size_t culprit, bool is_damage, const std::string& why);

  const GraphState& state() const { return state_; }
  const ModelSetup& setup() const { return state_.setup; }
  const FetchedModel& original() const { return state_.models.front(); }
  const FetchedModel& result() const { return state_.models.back(); }
  const std::vector<OptimizationStep>& steps() const { return state_.steps; }
  OptimizationStep& step(size_t index) { return state_.steps.at(index); }
  bool has_steps_left() const { return steps().size() < plan_.size(); }
  // Tells whether the result was made for another machine than this one.
  bool is_for_elsewhere() const { return !steps().empty() && !target_.native; }

  // Returns the setup that runs the original as it is, on this device if its runtime can.
  ModelSetup original_setup(Device device) const;
  // Returns the form in which the original gives the reference outputs.
  GraphForm reference_form() const;
  GraphForm result_form() const { return {setup(), steps().size()}; }
  // The result is checked as it will be measured. What is only passed on, or is for another
  // machine, is checked on the CPU.
  GraphForm checking_form(size_t index) const;
  // Returns the form in which the graph feeds the others while they are calibrated. It has the
  // original's precision, and runs on the CPU.
  GraphForm sampling_form() const;
  // Changes a setup of this graph so that it runs the result, with no step.
  ModelSetup for_result(ModelSetup setup) const;

  // Returns a job that runs this graph alone.
  Job job_for(const GraphForm& form) const;
  // Returns the ONNX graph that the result is, or was compiled from, if that is known.
  Text source_graph() const;

 private:
  // These three return false if they have taken a fallback, whose plan is still to be followed.
  bool try_plan(const WholeModel& model);
  bool settle_shapes(const WholeModel& model);
  bool run_steps(const WholeModel& model);

  std::vector<Step> plan_for(const std::vector<Block>& optimizers, const Block& runtime) const;
  bool runs_elsewhere(const Step& step) const;

  void settle_length(const Job& job);
  // Builds a family's module for the size that all pictures have, and returns whether there is one.
  bool export_at_one_size(const Job& job);
  // Sets the step's ranges of shapes, and returns the examples that it converts with.
  Examples suit_shapes(Step& step, Job job, const WholeModel& model);
  std::vector<ShapeRange> stated_ranges(const Step& step, const WholeModel& model) const;
  bool can_vary_shapes(const Step& step, bool is_picture) const;
  Examples examples_for(const Step& step, Job job, const WholeModel& model) const;
  void suit_engine(const Job& job, Parameters& compiler, Examples& examples) const;

  // ONNX Runtime's higher levels would put this CPU's integer kernels, and their faults, in the
  // place of the Q/DQ arithmetic that the graph states.
  static ModelSetup as_stated(ModelSetup setup);
  ModelSetup in_own_runtime(size_t index, Device device) const;
  ModelSetup fed_as_original(ModelSetup setup) const;

  std::string name_;
  GraphState state_;
  Progress& progress_;
  std::optional<Target> elsewhere_;
  Texts all_graphs_;
  Target target_;
  std::vector<Step> plan_;
  // This goes into the last step's notes.
  Text shapes_note_;
};

bool has_free_batch(const std::vector<TensorSpec>& inputs);

void to_json(Json& json, const ModelSetup& value);
void from_json(const Json& json, ModelSetup& value);
void to_json(Json& json, const GraphState& value);
void from_json(const Json& json, GraphState& value);

}  // namespace headroom
