// A scorer compares a pipeline's outputs with a dataset's truth, and keeps what a report shows of
// them. It needs no model, so a benchmark and a flow's Score sink use the same one.
#pragma once

#include "data/selection.h"
#include "record/task_results.h"
#include "tasks/gallery.h"
#include "tasks/result.h"

namespace headroom {

struct ScorerSetup {
  // These are the model wrapper's parameters.
  Parameters parameters;
  Legend legend;
  Labels labels = {};
  // This many of the dataset's samples are to be scored, out of `dataset_count`.
  int64_t planned_count = 0;
  int64_t dataset_count = 0;
  // If this is set, the scorer gives no metric.
  Text unscored_reason = {};
  // The user wants the predictions, and the pictures with the results drawn on them, here.
  Text predictions = {};
  Text render = {};
  // If this is set, the scorer leaves a dataset of the outputs here, for the model's Judge.
  Text judged_folder = {};
};

// Returns the setup for scoring these samples, with no files to write.
ScorerSetup scorer_setup(const Block& wrapper, Legend legend, const Selection& selection);

class Scorer {
 public:
  // The Record calls the task by the name `task`.
  Scorer(ScorerSetup setup, std::string task)
      : setup_(std::move(setup)), task_(std::move(task)), gallery_(setup_.render) {}
  virtual ~Scorer() = default;

  // Returns whether the pipeline should be told that this sample `is_scored`.
  virtual bool needs_evaluation(const Sample& sample) const {
    return (sample.truth || sample.transcript) && !setup_.unscored_reason;
  }
  // `outputs` are empty for a sample that the model did not answer.
  void add(const LoadedSample& sample, Values outputs);
  // Counts a sample for which the model gave NaN or infinity as unanswered.
  void add_non_finite(const LoadedSample& sample);
  int64_t count() const { return count_; }
  // Has each of these score all but a share of the samples, for the quality's `jackknife`.
  void resample_with(std::vector<std::unique_ptr<Scorer>> others) { others_ = std::move(others); }

  // Sets `quality`, with its metrics, and `outputs` from all that was added so far.
  void report(TaskResults& results) const;
  // Completes the files that the user asked for.
  virtual void finish();

 protected:
  const ScorerSetup& setup() const { return setup_; }
  // Saves a prediction as FOLDER/NAME.npy if the user asked for that, in the sample's own folders.
  void save_prediction(const Sample& sample, const Tensor& tensor) const;
  // Adds a line of JSON to the user's file of predictions, if there is one.
  void add_prediction(const Json& line);
  // Does that with a classifier's likeliest classes.
  void add_classes(const LoadedSample& sample, const Values& outputs);
  Gallery& gallery() { return gallery_; }

  virtual void score(const LoadedSample& sample, Values outputs) = 0;
  // Returns the metrics and what else belongs to the task, or gives `outputs` a reason for none.
  virtual std::optional<Quality> summarize(Outputs& outputs) const = 0;

 private:
  ScorerSetup setup_;
  std::string task_;
  Gallery gallery_;
  int64_t count_ = 0;
  int64_t non_finite_count_ = 0;
  int64_t cut_count_ = 0;
  Text first_cut_;
  std::string prediction_lines_;
  std::vector<std::unique_ptr<Scorer>> others_;
};

}  // namespace headroom
