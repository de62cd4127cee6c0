#pragma once

#include "measure/input_provider.h"
#include "measure/nan_watch.h"

namespace headroom {

// Holds one loaded copy of a job's model: its task's pipeline on a Runner. A benchmark, a flow and
// the library all run samples through `submit`. It stays on the thread that made it.
class ModelInstance {
 public:
  // Reads the dataset's list, and opens the device.
  explicit ModelInstance(Job job, int priority = 0);

  // A benchmark takes these steps one by one, to time them. `fit` loads the main graph unless it is
  // told the graph's inputs. `check` refuses a model that does not fit the task, and with
  // `runs_second` also tries other inputs.
  void fit(const std::optional<std::vector<TensorSpec>>& declared = {});
  Tensors run_first();
  void check(Tensors first_outputs, bool runs_second);
  bool can_capture();
  // Tells the same of a model whose pictures all have one size.
  bool can_capture_lengths();
  void capture();
  // Takes all of the steps, for a model that is to serve samples as they come.
  void start_serving();

  // Returns whether the model has a graph to capture or to drop before this sample. `adapt_to` does
  // that, and no other thread may use the GPU meanwhile.
  bool must_adapt_to(const LoadedSample& sample);
  void adapt_to(const LoadedSample& sample);

  // Returns how many of so many samples are best run in one batch.
  int64_t batch_for(int64_t count);
  // Runs at most a batch, and returns a response for each sample. `runner().clock()` then has the
  // batch's laps. `on_part` is given partial results as they come.
  using PartListener = std::function<void(size_t index, const Values& outputs)>;
  std::vector<Response> submit(Batch batch, const PartListener& on_part = {});

  const Job& job() const { return job_; }
  Runner& runner() { return runner_; }
  const InputProvider& provider() const { return provider_; }
  Pipeline& pipeline() const;
  Legend legend() const;
  // Writes where the last batch was preprocessed and postprocessed.
  void describe_places(PipelineTiming& timing);
  // Returns two inputs of the main graph, and what it gave for them before any capture.
  const Reference& reference() const { return reference_; }
  // Returns how long it took to open the device.
  double context_ms() const { return context_ms_; }

 private:
  Job job_;
  InputProvider provider_;
  int64_t opening_ns_ = now_ns();
  Runner runner_;
  double context_ms_ = to_ms(now_ns() - opening_ns_);
  Reference reference_;
  // Without samples a benchmark only times the graph, and the preset need not fit the model.
  bool checks_task_ = provider_.selection() != nullptr;
  // A model that takes samples at their own size is captured at the size of the first.
  bool awaits_shape_ = false;
  // A model that takes crops, or several cameras' frames, gets a second session for this batch.
  Count awaited_wide_batch_;
  NanWatch nan_watch_{runner_};
  bool has_run_a_batch_ = false;
};

}  // namespace headroom
