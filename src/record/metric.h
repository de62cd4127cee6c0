// A metric describes itself, so that reports, comparisons and limits need no list of metrics.
#pragma once

#include <string_view>

#include "record/values.h"

namespace headroom {

// A value in this unit is stored as a fraction of 1, and shown as a percentage.
inline constexpr const char* fraction_unit = "fraction";

struct Metric {
  // Limits and scripts read the value as `quality.KEY`, and the interval as `quality.KEY_ci`.
  std::string key;
  std::string label;
  // The unit is `fraction_unit`, a symbol such as "dB", or empty for a plain number.
  std::string unit;
  double value = 0;
  Interval interval;
  bool higher_is_better = true;
  // Reports show this beside the value, where the label alone does not explain it.
  std::string note;
};

// Returns the metric with this key, or null.
const Metric* find_metric(const std::vector<Metric>& metrics, std::string_view key);
// Returns whether both measure the same thing. Box, mask and keypoint AP share a key, and do not.
bool are_comparable(const Metric& a, const Metric& b);
// Returns the value, negated where lower is better, so that more is always better.
double merit(const Metric& metric);
// Formats a value in the metric's unit, such as an end of its interval.
std::string format_metric(const Metric& metric, double value);
inline std::string format_metric(const Metric& metric) {
  return format_metric(metric, metric.value);
}

// Returns the metrics whose keys every `quality` has in JSON, as null where the task has no such
// metric. Records from before `quality.metrics` are described from these. A new metric needs no
// entry: its scorer makes a Metric.
const std::vector<Metric>& standard_metrics();
// Returns the standard metric with this key, filled in. Any other key is a bug.
Metric standard_metric(std::string_view key, double value, const Interval& interval = {});
// Returns the `ap` of COCO's IoU type bbox, segm or keypoints, under that type's label.
Metric average_precision(std::string_view iou_type, double value);

}  // namespace headroom
