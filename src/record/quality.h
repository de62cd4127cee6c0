// The section of a Record that says how good a model is on a dataset.
#pragma once

#include "record/metric.h"

namespace headroom {

struct ClassQuality {
  int64_t label = 0;
  std::string name;
  int64_t count = 0;
  Number precision;
  Number recall;
  double f1 = 0;
  // Semantic segmentation sets this, and counts pixels.
  Number iou = {};
};

struct Example {
  std::string sample;
  std::string truth;
  std::string predicted;
  Number truth_score;
  Number predicted_score;
  std::string png_base64;
};

struct Predictions {
  Texts sample;
  std::vector<int64_t> truth;
  std::vector<int64_t> predicted;
};

// Holds the precision at a recall of 0, 0.01, ... 1, as a mean over the classes.
struct PrecisionCurve {
  std::string name;
  std::vector<double> precision;
};

struct ClassPrecision {
  std::string name;
  int64_t count = 0;
  Number ap;
  Number ap50;
};

// Sets a run of the reference's words against the model's. They are equal where the model was
// right, and one is empty where it added words or left them out.
struct AlignedWords {
  std::string truth;
  std::string predicted;
};

struct Transcript {
  std::string sample;
  // These two are as they were written. The rest is of the normalized words.
  std::string truth;
  std::string predicted;
  int64_t error_count = 0;
  int64_t word_count = 0;
  std::vector<AlignedWords> words;
};

// The headline is the sum of `errors` over the sum of `length`, so that results can be paired.
struct SampleErrors {
  Texts sample;
  std::vector<int64_t> errors;
  std::vector<int64_t> length;
};

struct Quality {
  std::string task;
  std::string preprocessing;
  std::string label_mapping;
  // The metrics cover `count` of these, such as samples or tokens.
  std::string count_unit = "sample";
  int64_t count = 0;
  int64_t planned_count = 0;
  int64_t dataset_count = 0;
  int64_t class_count = 0;
  int64_t non_finite_count = 0;
  // The first is the headline, by which results are compared, tuned and judged for damage. In JSON
  // each is also `quality.KEY`, so a key must differ from the names of these fields.
  std::vector<Metric> metrics;
  // This says how the metrics were computed, where there is more than one way.
  Text method;
  // Some metrics are distances from this model's predictions or pictures.
  Text reference;
  // These are the headline without each tenth of the samples in turn, if an interval of its change
  // was asked for.
  std::vector<double> jackknife;

  // A classifier fills these.
  std::vector<ClassQuality> classes;
  // Each is {truth, predicted, count}, for a cell that is not 0.
  std::vector<std::array<int64_t, 3>> confusion;
  std::vector<Example> worst;
  Predictions predictions;

  // COCO's scoring fills these. `metric` is its IoU type: bbox, segm or keypoints.
  Text metric;
  std::vector<PrecisionCurve> curves;
  std::vector<ClassPrecision> class_ap;
  // The dataset has objects of these classes, which the model does not name.
  Texts unscored_classes;

  // The scoring of transcripts fills these.
  std::vector<Transcript> worst_transcripts;
  SampleErrors sample_errors;
};

// Returns the first metric, or nothing if the model was not scored.
inline std::optional<Metric> headline(const std::optional<Quality>& quality) {
  if (!quality || quality->metrics.empty()) return {};
  return quality->metrics.front();
}

}  // namespace headroom
