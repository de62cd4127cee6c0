// The sections of a Record that say how a model was optimized, what that cost, and what was tried.
#pragma once

#include "record/metric.h"

namespace headroom {

// Sets one model's answers against another's, on the same samples.
struct PairedAnswers {
  Count answer_count;
  Count agreeing_count;
  Number agreement;
  Number top1_change;
  Interval top1_change_ci;
  // This is the change in a headline that is a rate of errors, such as WER.
  Number error_change;
  Interval error_change_ci;
};

struct OutputError {
  std::string name;
  Number max_error;
  // This is the error's norm divided by the original's.
  Number relative_error;
  Number cosine;
  // This counts the values that are NaN or infinite where the original's are not.
  Count non_finite_count;
  // The error's norm over that of the original's departures from their mean, in the worst part.
  // Scores are a part apart from the boxes that share their tensor.
  Number part_error;
  // Names that part, unless it is the whole output.
  Text part;
};

// Sets the task's decoded answers against the original's, which needs no labels.
struct AnswerChanges {
  // "classes", "boxes", "masks", "poses", "depth", "spans", "embeddings", or "rows" of an output
  // that is sorted by score.
  Text answer_kind;
  // These count the answers that rounding should not change, and those of them that did change.
  Count clear_count;
  Count changed_count;
  // This is the median IoU or OKS of objects with their counterparts.
  Number overlap;
  // This is the mean cosine of embeddings with their counterparts.
  Number embedding_cosine = {};
};

// The share of the original's quality that was lost, which is negative for a gain. Without labels,
// it is the share of the original's answers that changed.
struct QualityDrop {
  Number drop;
  Interval drop_ci;
  // This names the metric, or is `agreement_basis`.
  Text drop_of;
};
inline constexpr const char* agreement_basis = "agreement with the original";

// An optimized model against the original. The errors are those of the worst output.
struct Fidelity : PairedAnswers, AnswerChanges, QualityDrop {
  Text unknown_reason;
  // This says why the outputs cannot be set side by side, if they cannot.
  Text mismatch;
  Text samples;
  Count batch_count;
  Number max_error;
  Number relative_error;
  Number cosine;
  Count non_finite_count;
  Number part_error;
  // The model gave the same outputs for samples that the original tells apart.
  std::optional<bool> constant;
  std::vector<OutputError> outputs;
  // Sounds are compared by this mean distance between their spectra, and not sample by sample.
  Number spectral_distance_db;
  // These are of the task's headline metric.
  Text quality_key;
  Text quality_unit;
  Number quality_change;
  // This share of the original's score was lost. It is negative for a gain.
  Number quality_loss;
  // Both scores are of this many samples.
  Count quality_count;
};

struct LayerError {
  std::string name;
  std::string type;
  double snr_db = 0;
  // This is the same noise as it arrives at the model's outputs, if it was followed there.
  Number output_snr_db = {};
};

struct OptimizationStep {
  std::string name;
  // The step works on the model's graph of this name.
  std::string graph = "main";
  std::string input_format;
  std::string format;
  std::string path;
  int64_t size_bytes = 0;
  std::string sha256;
  std::map<std::string, std::string> tools;
  Text precision;
  Text target;
  // The time is of the run that made the model, which may be an earlier one.
  double duration_s = 0;
  bool cached = false;
  Text calibration;
  Count calibration_count;
  Texts notes;
  Texts unhonoured;
  // A Python model read these modules and other files while it was built.
  Texts files_read;
  std::vector<LayerError> worst_layers;
  std::optional<Fidelity> fidelity;
};

// Returns the step's name, with its graph's unless that is the main one.
inline std::string title_of(const OptimizationStep& step) {
  return step.graph == "main" ? step.name : step.name + " of the " + step.graph;
}

inline constexpr const char* random_samples = "seeded random data";

struct Candidate {
  std::string name;
  // The status is winner, finalist, dropped, missed, failed or untried.
  std::string status;
  Text reason;
  // This counts the full measurements. With none, any figures are from a brief one.
  int64_t runs = 0;
  Number objective;
  Number p50_ms;
  Number p99_ms;
  Number samples_per_s;
  // This is the task's headline metric.
  std::optional<Metric> quality;
  Number cosine;
  Number energy_per_sample_j;
  bool on_front = false;
  Number pipeline_p50_ms;
  Number pipeline_samples_per_s;
  // A search for a quality budget sets these, from the samples that it may see.
  Number drop;
  Interval drop_ci;
};

// The outcome of a search for the fastest model that loses at most `max_drop` of the quality.
struct QualityBudget : QualityDrop {
  double max_drop = 0;
  // This is "proven" or "likely" if a faster model was found, and otherwise "none" or "refuted".
  std::string verdict;
  // The float model is the winner unless a faster one is within the budget.
  std::string baseline;
  // The drop and the speed-up are of this candidate, which is the winner or else the closest one.
  Text candidate;
  Number speedup;
  Count calibration_count;
  Count search_count;
  Count final_count;
  // The final score needs about this many samples to settle the matter, if it has too few.
  Count needed_count;
};

struct Search {
  std::string objective;
  bool maximize = false;
  Texts limits;
  bool exhaustive = false;
  double elapsed_s = 0;
  bool out_of_time = false;
  // This many measurements were taken over from an interrupted search.
  int64_t resumed_count = 0;
  Text winner;
  std::vector<Candidate> candidates;
  std::optional<QualityBudget> quality_budget;
};

}  // namespace headroom
