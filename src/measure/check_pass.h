// This is the worker's side of an Evaluation. It keeps a model's outputs and answers on the best
// samples.
#pragma once

#include "measure/evaluation.h"
#include "measure/graph_calls.h"
#include "measure/stage_pass.h"

namespace headroom {

// Returns whether the dataset holds samples of the user's, and not ones that Headroom makes up.
bool has_real_samples(const std::optional<Block>& dataset);

// Only a pipeline calls the graphs beside the main one, so this makes up samples if there are none.
void reach_every_graph(Job& job);

// Points a job that has no real dataset at the user's samples for calibration, if there are any.
void prefer_real_samples(Job& job, Progress& progress);

// It observes the model's graphs from its construction on, so it must outlive their last run.
class CheckPass {
 public:
  explicit CheckPass(ModelInstance& model);

  // Keeps the answers of a pass over the dataset, and ends that pass at the job's limits.
  void listen_to(StagePass& pass);
  // Runs the user's files, or else made-up inputs.
  void run_tensors();
  // Runs the main graph on the calls that the job names as `replayed`.
  void replay();
  // Saves the summary. `scored_count` is the number of the dataset's samples that were run.
  void finish(int64_t scored_count);

 private:
  struct Kept {
    size_t calls = 0;
    size_t bytes = 0;
    bool is_full = false;
  };

  void keep(const Graph& graph, CallPart part, const Tensors& tensors);
  void keep_answer(Values outputs);
  void decode(const Tensor& input, Tensors outputs);
  // Counts a batch, and returns whether it was the last that the limits allow.
  bool end_batch();
  std::vector<Tensors> calibration_batches() const;

  ModelInstance& model_;
  const Job& job_;
  EvaluationSummary summary_;
  std::map<std::string, Kept> kept_;
  // While these are set, they stand in for a run of the main graph.
  std::optional<Tensors> known_outputs_;
  int64_t start_ns_ = now_ns();
};

// Serves the job's CalibrationRequest in a worker. The samples go through the pipeline that is
// deployed, so a graph is calibrated on exactly what it will be fed.
void run_calibration_pass(ModelInstance& model);

}  // namespace headroom
