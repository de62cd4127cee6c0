// Turns logs of samples into a Record's timing.
#pragma once

#include "measure/sample_log.h"
#include "record/record.h"

namespace headroom {

// Holds what one process measured, over all its streams.
struct Latencies {
  std::vector<LatencySample> kept;  // In order of time.
  int64_t stride = 1;
  int64_t count = 0;
  int64_t sum_ns = 0;
  int64_t min_ns = 0;
  int64_t max_ns = 0;
  int64_t misses = 0;
  int64_t duration_ns = 0;
};

Latencies latencies_in(std::span<const SampleLog> logs);

// Completes `timing`, which says how the runs were made. With several runs, each interval also
// covers the spread between them.
Timing summarize(Timing timing, const std::vector<const Latencies*>& runs);

// Returns the bounded part that a Record keeps.
LatencySamples samples_to_keep(const Latencies& latencies, int64_t origin_ns);

// Completes `timing` likewise. Without a higher rate that was measured with `overlapped` batches,
// the throughput follows from the mean.
PipelineTiming summarize_pipeline(PipelineTiming timing, const std::vector<const Latencies*>& runs,
                                  Number overlapped_per_s);
// Returns how many batches these limits or keys need for the pipeline's percentiles, and at
// least 1.
int64_t pipeline_batches_for(const Texts& limits);

Stage summarize_stage(std::string name, const SampleLog& log, int64_t batch_count);
// Pools the stages of processes that each timed the pipeline. A percentile is the median of theirs.
std::vector<Stage> combine_stages(const std::vector<const Record*>& records);

}  // namespace headroom
