#include "measure/timing_loop.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/stats/descriptive.h"

namespace headroom {
namespace {

double run_window(Workload& workload, int64_t window_ns, WarmUp& warm_up) {
  std::vector<double> latencies;
  const int64_t start = now_ns();
  for (int64_t before = start; latencies.empty() || before - start < window_ns; ++warm_up.count) {
    workload.run();
    const int64_t after = now_ns();
    latencies.push_back(static_cast<double>(after - before));
    before = after;
  }
  return median(latencies);
}

// A sleep ends late by up to a tenth of a millisecond or so, which would count as latency.
void wait_until(int64_t due_ns) {
  constexpr int64_t spin_ns = 300'000;
  std::this_thread::sleep_for(std::chrono::nanoseconds(due_ns - spin_ns - now_ns()));
  while (now_ns() < due_ns) {
  }
}

}  // namespace

WarmUp warm_up_until_stable(Workload& workload, int64_t window_ns, int64_t limit_ns) {
  WarmUp warm_up;
  std::vector<double> medians;
  const int64_t start = now_ns();
  while (warm_up.settled != true && warm_up.duration_ns < limit_ns) {
    medians.push_back(run_window(workload, window_ns, warm_up));
    warm_up.duration_ns = now_ns() - start;
    if (medians.size() < 4) continue;
    const auto recent = medians.end() - 2;
    warm_up.settled = *std::min_element(recent, medians.end()) >
                      0.98 * *std::min_element(medians.begin(), recent);
  }
  return warm_up;
}

WarmUp warm_up_for(Workload& workload, int64_t duration_ns) {
  WarmUp warm_up;
  for (const int64_t start = now_ns(); warm_up.duration_ns < duration_ns; ++warm_up.count) {
    workload.run();
    warm_up.duration_ns = now_ns() - start;
  }
  return warm_up;
}

void time_back_to_back(Workload& workload, StoppingRule& rule, SampleLog& log) {
  const int64_t origin = now_ns();
  while (true) {
    const int64_t start = now_ns();
    workload.run();
    const int64_t end = now_ns();
    log.add(start, end - start - workload.overhead_ns());
    if (rule.should_stop(log, end - origin)) return;
  }
}

void time_at_rate(Workload& workload, double rate_hz, StoppingRule& rule, SampleLog& log) {
  const int64_t origin = now_ns();
  const auto due = [&](int64_t frame) {
    return origin + to_ns(static_cast<double>(frame) / rate_hz);
  };
  for (int64_t frame = 0;; ++frame) {
    wait_until(due(frame));
    workload.run();
    const int64_t end = now_ns();
    log.add(due(frame), end - due(frame) - workload.overhead_ns(), end > due(frame + 1));
    // A frame lasts its whole period, so 1 s at 30 Hz is 30 frames and not 31.
    if (rule.should_stop(log, std::max(end, due(frame + 1)) - origin)) return;
  }
}

}  // namespace headroom
