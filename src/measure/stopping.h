#pragma once

#include <string>

#include "measure/timing_loop.h"

namespace headroom {

struct StopLimits {
  // If either is set, the run ends at the first of them and at nothing else.
  std::optional<int64_t> iterations;
  std::optional<double> duration_s;
  // Otherwise it ends between these two times, once p50 is known this well and p99 at all.
  double min_duration_s = 1;
  double max_duration_s = 15;
  double target_error = 0.01;
};

class LimitRule final : public StoppingRule {
 public:
  explicit LimitRule(const StopLimits& limits);

  bool should_stop(const SampleLog& log, int64_t elapsed_ns) override;
  // Returns the Record's timing.stop_reason.
  const std::string& reason() const { return reason_; }

 private:
  bool stop(const char* reason);
  bool is_precise(const SampleLog& log) const;

  StopLimits limits_;
  int64_t next_check_ns_;
  std::string reason_;
};

}  // namespace headroom
