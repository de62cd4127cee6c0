#include "record/metric.h"

#include <cmath>

#include "base/error.h"
#include "record/units.h"

namespace headroom {
namespace {

Metric score_metric(const char* key, const char* label, const char* unit = fraction_unit,
                    const char* note = "") {
  return {.key = key, .label = label, .unit = unit, .note = note};
}

Metric error_metric(const char* key, const char* label, const char* unit, const char* note = "") {
  return {.key = key, .label = label, .unit = unit, .higher_is_better = false, .note = note};
}

}  // namespace

const Metric* find_metric(const std::vector<Metric>& metrics, std::string_view key) {
  return find_in(metrics, key, &Metric::key);
}

bool are_comparable(const Metric& a, const Metric& b) {
  return a.key == b.key && a.label == b.label;
}

double merit(const Metric& metric) {
  return metric.higher_is_better ? metric.value : -metric.value;
}

std::string format_metric(const Metric& metric, double value) {
  if (metric.unit == fraction_unit) return format_percent(value);
  if (!metric.unit.empty()) return format_quantity(value, metric.unit);
  // The perplexities of two quantizations often differ only in the fourth digit.
  return std::abs(value) < 999 ? fmt::format("{:#.4g}", value) : format_number(value);
}

const std::vector<Metric>& standard_metrics() {
  // Each task's headline comes before its other metrics.
  static const std::vector<Metric> metrics = {
      score_metric("top1", "Top-1"),
      score_metric("top5", "Top-5"),
      score_metric("precision", "Precision", fraction_unit, "mean over the classes"),
      score_metric("recall", "Recall", fraction_unit, "mean over the classes"),
      score_metric("f1", "F1", fraction_unit, "mean over the classes"),
      score_metric("mean_iou", "Mean IoU"),
      score_metric("ap", "AP"),
      score_metric("keypoint_ap", "Keypoint AP"),
      score_metric("mask_ap", "Mask AP"),
      score_metric("box_ap", "Box AP"),
      score_metric("ap50", "AP at 0.50"),
      score_metric("ap75", "AP at 0.75"),
      score_metric("ar", "Average recall"),
      score_metric("ap_small", "AP of small objects"),
      score_metric("ap_medium", "AP of medium objects"),
      score_metric("ap_large", "AP of large objects"),
      score_metric("ar_small", "Recall of small objects"),
      score_metric("ar_medium", "Recall of medium objects"),
      score_metric("ar_large", "Recall of large objects"),
      score_metric("ar50", "Recall at 0.50"),
      score_metric("ar75", "Recall at 0.75"),
      score_metric("ar1", "Recall with 1 detection"),
      score_metric("ar10", "Recall with 10 detections"),
      score_metric("ar100", "Recall with 100 detections"),
      score_metric("delta1", "δ1", fraction_unit, "pixels within a factor of 1.25"),
      error_metric("abs_rel", "AbsRel", fraction_unit, "mean error, of the true depth"),
      error_metric("rmse_m", "RMSE", "m"),
      error_metric("perplexity", "Perplexity", ""),
      error_metric("reference_perplexity", "The reference's perplexity", ""),
      error_metric("kl_divergence", "KL divergence", "", "from the reference"),
      score_metric("same_token_share", "Same token", fraction_unit, "as the reference's likeliest"),
      score_metric("psnr_db", "PSNR", "dB", "against the reference"),
      error_metric("pixel_rmse", "Pixel RMSE", "", "of 255 levels")};
  return metrics;
}

Metric standard_metric(std::string_view key, double value, const Interval& interval) {
  const Metric* described = find_metric(standard_metrics(), key);
  ensure(described != nullptr, "a standard metric has this key");
  Metric metric = *described;
  metric.value = value;
  metric.interval = interval;
  return metric;
}

Metric average_precision(std::string_view iou_type, double value) {
  Metric metric = standard_metric(iou_type == "segm"        ? "mask_ap"
                                  : iou_type == "keypoints" ? "keypoint_ap"
                                                            : "box_ap",
                                  value);
  metric.key = "ap";
  return metric;
}

}  // namespace headroom
