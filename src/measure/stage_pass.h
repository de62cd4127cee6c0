// Times each step from file to answer apart, in a pass of its own. Waiting for the device between
// the steps would slow the headline figure, so that one is timed elsewhere.
#pragma once

#include "measure/input_provider.h"
#include "measure/lane.h"
#include "measure/sample_log.h"

namespace headroom {

class StagePass final : private Stages {
 public:
  StagePass(Lane& lane, const Feed& feed);

  // Is shown the main graph's outputs, between the timed stages.
  std::function<void(const std::vector<Tensor>&)> on_outputs;
  // Is asked after each batch of the dataset, and ends the pass by returning true.
  std::function<bool()> is_enough;

  // Scores the feed's dataset on the way. `on_progress` gets the share that is done.
  void run_dataset(const std::function<void(double)>& on_progress);
  // On `count` different random inputs, or else on the feed's, for a short while.
  void run_tensors(std::optional<int64_t> count);
  // Has the task read outputs that the model gave for the user's own tensor, as if that were a
  // picture of the input's size.
  void decode(const Tensor& input, std::vector<Tensor> outputs);

  std::vector<Stage> stages() const;
  // The part of `compute` in which the host hands the work over. Only for a GPU.
  Number enqueue_ms() const;

 private:
  struct Timer {
    std::string name;
    std::shared_ptr<SampleLog> log = SampleLog::make();
    // A task's own stages add up over a batch. A graph's count for each time that it runs.
    std::optional<int64_t> in_batch_ns = {};
  };

  const Tensor& input() override { return input_; }
  std::vector<Tensor> run_main(const Tensor& input) override {
    return run_model({&input, 1}, false);
  }
  std::vector<Tensor> run_main_and_keep(const Tensor& input) override;
  const std::vector<TensorSpec>& inputs_of(const std::string& graph) override;
  std::vector<Tensor> run(const std::string& graph, std::vector<Tensor> inputs) override;
  void lap(const char* stage) override;
  void skip() override;
  void set_timed(bool is_timed) override;

  Timer& timer(const std::string& stage);
  void log(const std::string& stage, int64_t duration_ns);
  int64_t take_elapsed_ns();
  std::vector<Tensor> run_model(std::span<const Tensor> inputs, bool keep);
  void end_batch();

  Lane& lane_;
  const Feed& feed_;
  bool copies_inside_;
  bool is_timed_ = true;
  Tensor input_;
  // If set, they stand in for a run of the main graph.
  std::optional<std::vector<Tensor>> known_outputs_;
  std::map<std::string, std::vector<TensorSpec>> side_inputs_;
  std::set<std::string> warmed_;
  int64_t since_ns_ = 0;
  std::shared_ptr<SampleLog> enqueue_log_ = SampleLog::make();
  std::vector<Timer> timers_;
};

}  // namespace headroom
