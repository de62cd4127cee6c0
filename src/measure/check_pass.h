// The worker's side of an Evaluation: it keeps a model's outputs and answers on the best samples.
#pragma once

#include "measure/evaluation.h"
#include "measure/stage_pass.h"

namespace headroom {

// Whether the dataset holds samples of the user's, and not ones that Headroom makes up.
bool has_real_pictures(const std::optional<Block>& dataset);

// Points a job that has no real dataset at the user's samples for calibration, if there are any.
void prefer_real_samples(Job& job, Progress& progress);

class CheckPass {
 public:
  explicit CheckPass(const Job& job);

  // It is empty unless the job is a check whose answers mean something.
  AnswerListener answer_listener();
  // Keeps the outputs of a pass over the dataset, and ends that pass at the job's limits.
  void listen_to(StagePass& pass);
  // Runs the user's files, or else made-up inputs. `pass` decodes the outputs if there is a task.
  void run_tensors(Session& session, const Feed& feed, StagePass& pass);
  void finish(const Feed& feed, const Record& record);

 private:
  // Counts a batch, and returns whether it was the last that the limits allow.
  bool end_batch();
  std::vector<std::vector<Tensor>> calibration_batches(const Feed& feed) const;

  const Job& job_;
  OutputWriter writer_;
  EvaluationSummary summary_;
  int64_t start_ns_ = 0;
};

}  // namespace headroom
