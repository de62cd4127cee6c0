// The sections of a Record that set results against each other.
#pragma once

#include "record/optimization.h"
#include "record/timing.h"

namespace headroom {

// A side is one of the results that are compared.
struct Side {
  std::string name;
  Number p50_ms;
  Number energy_j;
  // These are the latencies at 0, 1, ... 100%, if samples are known.
  std::vector<double> quantiles_ms;
  Text setup;
  Count size_bytes;
  Number peak_rss_mb;
  Number peak_gpu_mb;
  // This sets its answers against the first side's.
  std::optional<PairedAnswers> answers;
  std::optional<Metric> quality;
  std::optional<PipelineTiming> pipeline;
};

struct Difference {
  std::string name;
  std::string a;
  std::string b;
};

// Holds the time of a stage, layer, kernel or call in A and B, or none where a side lacks it.
struct Change {
  std::string name;
  // This is set only if B calls it something else.
  Text b_name;
  Number a_ms;
  Number b_ms;
  Count a_calls;
  Count b_calls;
  // Another kernel does the same job.
  bool replaced = false;
};

// Sets what one layer gives in B against what it gives in A, on the same input.
struct LayerDifference {
  std::string name;
  std::string type;
  // This is the error's norm divided by that of A's values.
  Number relative_error;
  Number max_error;
  // This counts the values that are NaN or infinite on one side alone.
  int64_t non_finite_count = 0;
};

struct Divergence {
  Text samples;
  // These are in the order in which they run.
  std::vector<LayerDifference> layers;
  // This is the relative error of the worst of the models' own outputs.
  Number output_error;
  // The two part at this layer, if they do.
  Text first_layer;
  // The error vanishes when every layer is shown, so it arises where a runtime fuses layers.
  bool is_in_fusion = false;
  Text unknown_reason;
};

// Compares result B with the baseline A.
struct Comparison {
  std::string name;
  std::string verdict;
  // The basis is what was compared, such as "p50 latency", and the reason explains the verdict.
  std::string basis;
  std::string reason;
  // The two times are not of the same work, so that even a narrow interval proves nothing.
  bool in_doubt = false;
  Number a_ms;
  Number b_ms;
  Number ratio;
  Interval ratio_ci;
  // This is B's pipeline latency over A's.
  Number pipeline_ratio;
  double margin = 0;
  int64_t a_runs = 0;
  int64_t b_runs = 0;
  std::vector<Difference> differences;
  // The kernels and calls are for one inference, and not for a whole profile.
  bool per_inference = false;
  std::vector<Change> totals;
  std::vector<Change> stages;
  std::vector<Change> layers;
  std::vector<Change> kernels;
  std::vector<Change> api_calls;
  std::vector<Change> startup;
  std::vector<Change> tests;
  std::optional<Divergence> divergence;
};

}  // namespace headroom
