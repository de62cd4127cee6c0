// The sections of a Record that say how long the work took.
#pragma once

#include <map>

#include "record/values.h"

namespace headroom {

struct Startup {
  Number context_ms;
  Number load_ms;
  Number first_run_ms;
  Number capture_ms;
  Number warm_up_ms;
  Count warm_up_count;
  std::optional<bool> warm_up_settled;
};

struct Histogram {
  std::vector<double> edges_ms;
  std::vector<int64_t> counts;
  // This counts the samples past the last edge, which would squeeze the rest into one bar.
  int64_t above = 0;
};

// Maps the names of open axes, such as "sequence", to their sizes.
using AxisSizes = std::map<std::string, int64_t>;

struct Timing {
  std::string scope;
  int64_t batch = 1;
  int64_t streams = 1;
  Number rate_hz;
  int64_t count = 0;
  Number p50_ms;
  Interval p50_ci_ms;
  Number p90_ms;
  Interval p90_ci_ms;
  Number p99_ms;
  Interval p99_ci_ms;
  Number min_ms;
  Number mean_ms;
  Number max_ms;
  Number duration_s;
  Number inferences_per_s;
  Number samples_per_s;
  Count deadline_misses;
  Text stop_reason;
  int64_t percentile_sample_count = 0;
  std::optional<Histogram> histogram;
  // This is the median time that the host takes to hand an inference to a GPU.
  Number enqueue_ms;
  Number coefficient_of_variation;
  AxisSizes axes;
};

// Returns text such as "batch 1, sequence 128".
std::string describe_sizes(const Timing& timing);

// A pipeline that hears or speaks counts its work in this unit.
inline constexpr const char* audio_seconds_unit = "second of audio";

// Holds a pipeline's speed in its own unit of work, for samples that differ in size. It covers each
// of the dataset's samples once.
struct WorkRate {
  std::string unit;
  int64_t sample_count = 0;
  // The samples were this many units in all, and took this long.
  double amount = 0;
  double duration_s = 0;
  Number energy_per_unit_j;
  // The pipeline gave a part of the output of this name this long after a batch had begun.
  Text first_part;
  Number first_part_p50_ms;
  Number first_part_p90_ms;
  Number first_part_mean_ms;
};

// Holds the time that a batch takes from decoded samples on the host to results on the host.
struct PipelineTiming {
  int64_t batch = 1;
  int64_t count = 0;
  Number p50_ms;
  Interval p50_ci_ms;
  Number p90_ms;
  Number p99_ms;
  Number mean_ms;
  Number max_ms;
  Number samples_per_s;
  // The throughput was measured with batches that overlap, and does not follow from the latency.
  bool overlapped = false;
  // These say whether "gpu" or "cpu" did each, and why the CPU did beside a GPU.
  Text preprocessing;
  Text postprocessing;
  Text cpu_reason;
  std::optional<WorkRate> work;
};

// Returns the median, or the mean where there were too few samples for one.
Number typical_ms(const auto& times) { return times.p50_ms ? times.p50_ms : times.mean_ms; }

// This stage lies before the pipeline.
inline constexpr const char* decode_stage = "decode";

struct Stage {
  std::string name;
  int64_t count = 0;
  Number mean_ms;
  Number p50_ms;
  Number p90_ms;
  Number max_ms;
  // This is the mean time that a batch spends in the stage, however often that runs for it.
  Number per_batch_ms;
};

}  // namespace headroom
