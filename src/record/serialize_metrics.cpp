// JSON for the sections that hold metrics. Format 1 gives each metric a key of its own, such as
// `quality.top1`. Those keys are written from the metrics, and a Record that has only them is read
// through the table of standard metrics.
#include "record/record.h"
#include "record/serialize.h"

namespace headroom {
namespace {

void write_metric_keys(Json& json, const Quality& quality) {
  for (const Metric& metric : quality.metrics) {
    json.emplace(metric.key, metric.value);
    if (metric.interval) json.emplace(metric.key + "_ci", *metric.interval);
  }
  for (const Metric& metric : standard_metrics()) json.emplace(metric.key, nullptr);
  for (const char* key : {"top1_ci", "mean_iou_ci", "perplexity_ci", "kl_divergence_ci"})
    json.emplace(key, nullptr);
}

void read_metric_keys(const Json& json, Quality& quality) {
  if (json.contains("metrics")) return;
  for (const Metric& described : standard_metrics()) {
    Number value;
    Interval interval;
    fields::decode(json, described.key.c_str(), value);
    fields::decode(json, (described.key + "_ci").c_str(), interval);
    if (!value) continue;
    quality.metrics.push_back(described.key == "ap"
                                  ? average_precision(quality.metric.value_or(""), *value)
                                  : standard_metric(described.key, *value, interval));
  }
  if (find_metric(quality.metrics, "perplexity") != nullptr) quality.count_unit = "token";
  constexpr std::string_view mark = "; not scored: ";
  if (const size_t at = quality.label_mapping.find(mark); at != std::string::npos)
    quality.unscored_classes = {quality.label_mapping.substr(at + mark.size())};
}

void write_top1(Json& json, const auto& result) {
  const bool is_top1 = result.quality && result.quality->key == "top1";
  json["top1"] = is_top1 ? Json(result.quality->value) : Json();
}

void read_top1(const Json& json, auto& result) {
  Number top1;
  fields::decode(json, "top1", top1);
  if (top1 && !result.quality) result.quality = standard_metric("top1", *top1);
}

void write_nothing(Json&, const auto&) {}

void read_metric_unit(const Json& json, Metric& metric) {
  const Metric* described = find_metric(standard_metrics(), metric.key);
  if (described != nullptr && !json.contains("unit")) metric.unit = described->unit;
}

void read_quality_unit(const Json& json, Fidelity& fidelity) {
  const Metric* described = find_metric(standard_metrics(), fidelity.quality_key.value_or(""));
  if (described == nullptr || fidelity.quality_unit) return;
  fidelity.quality_unit = described->unit;
  // The change in a fraction is a lower bound of its relative loss.
  if (!json.contains("quality_loss") && fidelity.quality_change && described->unit == fraction_unit)
    fidelity.quality_loss = -*fidelity.quality_change;
}

}  // namespace

HEADROOM_JSON_FIELDS_THEN(write_nothing, read_metric_unit, Metric, key, label, unit, value,
                          interval, higher_is_better, note)
HEADROOM_JSON_FIELDS(ClassQuality, label, name, count, precision, recall, f1, iou)
HEADROOM_JSON_FIELDS(Example, sample, truth, predicted, truth_score, predicted_score, png_base64)
HEADROOM_JSON_FIELDS(Predictions, sample, truth, predicted)
HEADROOM_JSON_FIELDS(AlignedWords, truth, predicted)
HEADROOM_JSON_FIELDS(Transcript, sample, truth, predicted, error_count, word_count, words)
HEADROOM_JSON_FIELDS(SampleErrors, sample, errors, length)
HEADROOM_JSON_FIELDS(PrecisionCurve, name, precision)
HEADROOM_JSON_FIELDS(ClassPrecision, name, count, ap, ap50)
HEADROOM_JSON_FIELDS_THEN(write_metric_keys, read_metric_keys, Quality, task, preprocessing,
                          label_mapping, count_unit, count, planned_count, dataset_count,
                          class_count, non_finite_count, metrics, method, reference, jackknife,
                          metric, unscored_classes, curves, class_ap, classes, confusion, worst,
                          predictions, worst_transcripts, sample_errors)
HEADROOM_JSON_FIELDS_THEN(write_top1, read_top1, Side, name, p50_ms, energy_j, quantiles_ms, setup,
                          size_bytes, peak_rss_mb, peak_gpu_mb, answers, quality, pipeline)
HEADROOM_JSON_FIELDS_THEN(write_top1, read_top1, Candidate, name, status, reason, runs, objective,
                          p50_ms, p99_ms, samples_per_s, pipeline_p50_ms, pipeline_samples_per_s,
                          quality, cosine, energy_per_sample_j, on_front, drop, drop_ci)
HEADROOM_JSON_FIELDS(OutputError, name, max_error, relative_error, cosine, non_finite_count,
                     part_error, part)
HEADROOM_JSON_FIELDS_THEN(write_nothing, read_quality_unit, Fidelity, unknown_reason, mismatch,
                          samples, batch_count, max_error, relative_error, cosine, non_finite_count,
                          answer_count, agreeing_count, agreement, top1_change, top1_change_ci,
                          error_change, error_change_ci, quality_key, quality_unit, quality_change,
                          quality_loss, quality_count, answer_kind, clear_count, changed_count,
                          embedding_cosine, spectral_distance_db, overlap, part_error, constant,
                          drop, drop_ci, drop_of, outputs)

}  // namespace headroom
