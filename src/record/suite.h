// The section of a Record that holds a suite's results, a row for each scenario.
#pragma once

#include "record/imported.h"
#include "record/metric.h"
#include "record/outputs.h"
#include "record/timing.h"

namespace headroom {

struct SuiteRow {
  std::string group;
  std::string name;
  // The status is done, missed, invalid, skipped, failed or untried.
  std::string status;
  Text reason;
  // The row was taken over from an interrupted run.
  bool resumed = false;
  // This is the path of the row's own Record, relative to the suite's folder.
  Text result;
  Text setup;
  Text weights;
  Text licence_restriction;
  Count parameter_count;
  Number p50_ms;
  // Another run's p50 would lie within this share of it, 19 times in 20.
  Number p50_noise;
  Number p99_ms;
  Number samples_per_s;
  std::optional<PipelineTiming> pipeline;
  Number peak_rss_mb;
  Number peak_gpu_mb;
  Number energy_j;
  std::vector<std::pair<std::string, double>> stage_ms;
  std::vector<LlmResult> llm;
  std::optional<Metric> quality;
  // This sets an optimized model's outputs against its original's.
  Number cosine;
  std::optional<Picture> picture;
  // This names the row of the same group that this one's gains are measured against.
  Text reference;

  // Only the rows of a fleet have these two.
  Text target;
  Text mode;
  // These are set if a baseline has this row.
  Number baseline_p50_ms;
  Number baseline_ratio;
  Number baseline_quality;
};

inline bool was_measured(const SuiteRow& row) {
  return row.status == "done" || row.status == "missed";
}

// Returns a text such as "orin-1, 15W", or "" for this machine in its present mode.
inline std::string place_of(const SuiteRow& row) {
  return row.target.value_or("") + (row.target && row.mode ? ", " : "") + row.mode.value_or("");
}

}  // namespace headroom
