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

Stage summarize_stage(std::string name, const SampleLog& log);

}  // namespace headroom
