#pragma once

#include "tasks/model_hooks.h"
#include "tasks/pipeline.h"

namespace headroom {

// Tells a generative pipeline what a benchmark wants of it. A model that only serves has no
// dataset.
struct BenchmarkPlan {
  Parameters settings;
  std::optional<Block> dataset = {};
  Count sample_limit = {};
  // A power sensor needs each test to last this long.
  double least_seconds = 0;
  // This is unset in the repeats of a run, which only time the headline.
  bool examines = false;
  std::optional<ReferenceFile> reference = {};
};

// A benchmark passes these on to its supervisor.
struct PhaseReporter {
  // Starts a phase of the timeline, and sends the Record as it stands.
  std::function<void(const std::string& phase)> enter;
  std::function<void(double fraction)> advance;
};

// Makes text or pictures in many steps. One run of its main graph is what the headline times: one
// token, or one picture. The runtime shapes that graph's tensors itself, and there is no batch.
class GenerativePipeline : public Pipeline {
 public:
  // Adds to the main graph's recipe what its runtime must know, before anything is loaded.
  virtual void plan(BenchmarkPlan benchmark, GraphSpec& main) = 0;
  // Returns the samples for a benchmark that has no dataset.
  virtual std::vector<Sample> own_samples() const { return {}; }
  // Returns the inputs on which the main graph is timed. `first` is null if there are no samples.
  virtual Tensors example(Runner& runner, const LoadedSample* first) = 0;
  // Completes the Record's `runtime` and `model`.
  virtual void describe(Runner& runner, TaskResults& results) const = 0;
  // Times what else belongs to the task, after the headline.
  virtual void examine(TaskResults& /*results*/, const PhaseReporter& /*reporter*/) {}
  // Sets the Record's `quality`, once the samples have been submitted.
  virtual void score(Runner& runner, TaskResults& results, const PhaseReporter& reporter) = 0;

  Legend legend() const override { return {.kind = ResultKind::values}; }

 private:
  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& /*narrowed*/,
                                   const std::vector<TensorSpec>& /*declared*/,
                                   const LoadedSample* /*timed*/) final {
    return {};
  }
  std::string describe_preprocessing() const final { return {}; }
  void write_example(Batch /*batch*/, const Tensors& /*inputs*/) const final {}
  void check(std::span<const Tensor> /*outputs*/, int64_t /*batch*/) final {}
};

}  // namespace headroom
