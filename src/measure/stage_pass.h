// Times each step from file to answer apart, in a pass of its own. Waiting for the device between
// the steps would slow the headline figure, so that one is timed elsewhere.
#pragma once

#include "measure/model_instance.h"
#include "measure/sample_log.h"

namespace headroom {

class StagePass {
 public:
  explicit StagePass(ModelInstance& model);

  // If this is set, it is shown each sample's outputs as the makers evaluate them.
  std::function<void(const Values& outputs)> on_answer;
  // If this is set, it is asked after each batch of the dataset, and ends the pass by saying yes.
  std::function<bool()> is_enough;

  // Runs and scores the dataset. `on_progress` is given the share that is done.
  void run_dataset(const std::function<void(double)>& on_progress);
  // Runs the main graph on `count` different random inputs, or else on the timed ones for a while.
  void run_tensors(Count count);

  // Writes the stages, and the quality of all that has been scored so far.
  void report(Record& record) const;
  int64_t scored_count() const { return scorer_ ? scorer_->count() : 0; }

 private:
  void run_batch(Batch batch, int64_t decode_ns);
  void log(std::span<const Lap> laps);

  ModelInstance& model_;
  std::unique_ptr<Scorer> scorer_;
  // The stages are in the order of their first laps.
  std::vector<std::pair<std::string, std::shared_ptr<SampleLog>>> logs_;
};

}  // namespace headroom
