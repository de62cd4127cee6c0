#include "measure/stopping.h"

#include "base/clock.h"
#include "base/stats/intervals.h"

namespace headroom {

LimitRule::LimitRule(const StopLimits& limits)
    : limits_(limits), next_check_ns_(to_ns(limits.min_duration_s)) {}

bool LimitRule::stop(const char* reason) {
  reason_ = reason;
  return true;
}

bool LimitRule::should_stop(const SampleLog& log, int64_t elapsed_ns) {
  if (limits_.iterations && log.count() >= *limits_.iterations) return stop("iterations");
  if (limits_.duration_s && elapsed_ns >= to_ns(*limits_.duration_s)) return stop("duration");
  if (limits_.iterations || limits_.duration_s) return false;

  const bool time_is_up = elapsed_ns >= to_ns(limits_.max_duration_s);
  if (elapsed_ns < next_check_ns_ && !time_is_up) return false;
  // Ever rarer checks keep their cost, and the luck of stopping on a good moment, small.
  next_check_ns_ = elapsed_ns + elapsed_ns / 8;
  if (is_precise(log)) return stop("precise");
  // However slow the model, it gets the few runs that a median needs.
  return time_is_up && log.count() >= samples_needed(0.5) && stop("time limit");
}

bool LimitRule::is_precise(const SampleLog& log) const {
  if (log.count() < samples_needed(0.99)) return false;
  // A few thousand are enough to judge by, and sort in a fraction of a millisecond.
  const int64_t stride = std::ssize(log.kept()) / 4096 + 1;
  std::vector<double> latencies;
  for (int64_t i = 0; i < std::ssize(log.kept()) / stride; ++i) {
    latencies.push_back(to_ms(log.kept()[i * stride + pick_within(i, stride)].latency_ns));
  }
  const Estimate median = Series(std::move(latencies)).quantile(0.5).value();
  return median.high - median.low <= 2 * limits_.target_error * median.value;
}

}  // namespace headroom
