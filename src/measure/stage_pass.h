// Times the pipeline and each of its stages, one batch at a time, and scores the dataset meanwhile.
#pragma once

#include "measure/model_instance.h"
#include "measure/sample_log.h"
#include "measure/work_tally.h"

namespace headroom {

class StagePass {
 public:
  // `latencies` is given the whole pipeline's time for each batch.
  StagePass(ModelInstance& model, SampleLog& latencies);

  // If this is set, it is shown each sample's outputs as the makers evaluate them.
  std::function<void(const Values& outputs)> on_answer;
  // If this is set, it is asked after each batch of the dataset, and ends the pass by saying yes.
  std::function<bool()> is_enough;

  // Runs and scores the dataset. `on_progress` is given the share that is done.
  void run_dataset(const std::function<void(double)>& on_progress);
  // Returns whether the pipeline may be given a sample that it has seen before.
  bool can_repeat() const;
  // Goes through the dataset unscored until enough batches are timed, and measures the throughput.
  void top_up();
  // Returns whether the Record gets a rate in the pipeline's own unit of work.
  bool counts_work() const { return work_unit_.has_value(); }
  // Runs the first samples back to back for this long, untimed, so that a sensor can tell the
  // pipeline's power. It calls `on_start` once they are decoded.
  void keep_busy(double seconds, const std::function<void()>& on_start);
  // Runs the main graph on `count` different random inputs, or else on the timed ones for a while.
  void run_tensors(Count count);

  // Writes the pipeline's time and the stages.
  void report_times(Record& record) const;
  // Writes those, and the quality of all that has been scored so far.
  void report(Record& record) const;
  int64_t scored_count() const { return scorer_ ? scorer_->count() : 0; }

 private:
  // It returns whether to go on.
  using BatchVisitor = std::function<bool(std::vector<LoadedSample>& batch, int64_t decode_ns)>;
  // A sample that the model answered with NaN or infinity has no outputs.
  struct Answer {
    Response response;
    std::optional<Values> outputs = {};
  };

  bool for_each_batch(int64_t size, const BatchVisitor& visit) const;
  void prepare();
  std::vector<Answer> answer(Batch batch, const ModelInstance::PartListener& on_part = {});
  // `place` counts the dataset's batches. One that has none is left out of the work's rate.
  std::vector<Answer> run_batch(Batch batch, int64_t decode_ns, Count place = {});
  void complete_work();
  void score(const LoadedSample& sample, Answer answer);
  void time_more_batches();
  void log(std::span<const Lap> laps);

  ModelInstance& model_;
  std::unique_ptr<Scorer> scorer_;
  // The stages are in the order of their first laps.
  std::vector<std::pair<std::string, std::shared_ptr<SampleLog>>> logs_;
  SampleLog& latencies_;
  int64_t timed_count_ = 0;
  Number samples_per_s_;
  Text work_unit_;
  WorkTally work_;
  bool is_warm_ = false;
};

}  // namespace headroom
