// The timing loop knows no model: it sees something to run, and a rule for when to stop.
#pragma once

#include <optional>

#include "measure/sample_log.h"

namespace headroom {

class Workload {
 public:
  virtual ~Workload() = default;
  // Returns when the work has ended, on whatever device.
  virtual void run() = 0;
  // Returns the part of the last run that was ours and not the work's.
  virtual int64_t overhead_ns() const { return 0; }
};

class StoppingRule {
 public:
  virtual ~StoppingRule() = default;
  // This is asked after every sample, so it must be quick as a rule.
  virtual bool should_stop(const SampleLog& log, int64_t elapsed_ns) = 0;
};

struct WarmUp {
  int64_t count = 0;
  int64_t duration_ns = 0;
  // This is empty if too few runs fitted in to tell.
  std::optional<bool> settled;
};

// Runs in windows of `window_ns` until two in a row are no faster than the ones before them.
WarmUp warm_up_until_stable(Workload& workload, int64_t window_ns, int64_t limit_ns);
WarmUp warm_up_for(Workload& workload, int64_t duration_ns);

void time_back_to_back(Workload& workload, StoppingRule& rule, SampleLog& log);

// Starts one run each period, as frames come from a camera. Latency counts from the time at which a
// run was due, so a stall also shows in every run that had to wait for it. A run that has not ended
// when the next is due misses its deadline.
void time_at_rate(Workload& workload, double rate_hz, StoppingRule& rule, SampleLog& log);

}  // namespace headroom
