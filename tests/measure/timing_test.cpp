#include <thread>

#include "base/clock.h"
#include "measure/stopping.h"
#include "measure/summary.h"
#include "support/gtest.h"

namespace headroom {
namespace {

constexpr int64_t millisecond = 1'000'000;

Latencies back_to_back(int64_t count, const std::function<int64_t(int64_t)>& latency) {
  const auto log = SampleLog::make();
  for (int64_t i = 0, at = 0; i < count; at += latency(i++)) log->add(at, latency(i));
  return latencies_in({log.get(), 1});
}

// Sleeps for what `duration` gives for each run's number. Sleeps only ever end late.
struct Sleeper final : Workload {
  explicit Sleeper(std::function<int64_t(int)> function) : duration(std::move(function)) {}
  void run() override { std::this_thread::sleep_for(std::chrono::nanoseconds(duration(runs++))); }

  std::function<int64_t(int)> duration;
  int runs = 0;
};

TEST(Pipeline, HasTheThroughputOfTheFasterWayToRunIt) {
  const Latencies run = back_to_back(10, [](int64_t) { return 2'000'000; });
  const auto throughput = [&](Number overlapped_per_s) {
    const PipelineTiming timing = summarize_pipeline({.batch = 4}, {&run}, overlapped_per_s);
    return std::pair(timing.samples_per_s.value(), timing.overlapped);
  };
  EXPECT_EQ(throughput(2500), std::pair(2500.0, true));
  EXPECT_EQ(throughput(1500), std::pair(2000.0, false));
  EXPECT_EQ(throughput({}), std::pair(2000.0, false));
}

TEST(Summary, GivesNumpysPercentilesAndExactTotals) {
  const Latencies run =
      back_to_back(1000, [](int64_t i) { return (i * 617 % 1000 + 1) * millisecond; });
  const Timing timing = summarize({.batch = 4}, {&run});
  EXPECT_NEAR(timing.p50_ms.value(), 500.5, 1e-9);
  EXPECT_NEAR(timing.p99_ms.value(), 990.01, 1e-9);
  EXPECT_EQ(timing.min_ms, 1);
  EXPECT_EQ(timing.max_ms, 1000);
  EXPECT_NEAR(timing.samples_per_s.value(), 4 * 1000 / 500.5, 1e-9);
}

TEST(Summary, APeriodicStallSurvivesThinning) {
  const int64_t count = 9 * SampleLog::capacity + 5;
  const Latencies run =
      back_to_back(count, [](int64_t i) { return (i % 8 == 3 ? 9 : 1) * millisecond; });
  const auto stalls = std::ranges::count(run.kept, 9 * millisecond, &LatencySample::latency_ns);
  EXPECT_LE(std::ssize(run.kept), SampleLog::capacity);
  EXPECT_NEAR(static_cast<double>(stalls) / static_cast<double>(run.kept.size()), 0.125, 0.005);
  EXPECT_EQ(summarize({}, {&run}).count, count);
  EXPECT_LE(samples_to_keep(run, 0).latency_ms.size(), 2000U);
}

TEST(Summary, IntervalsCoverTheSpreadBetweenProcesses) {
  std::vector<Latencies> runs;
  for (const int64_t level : {10, 11, 12})
    runs.push_back(back_to_back(500, [=](int64_t i) { return level * millisecond + i % 7; }));
  const auto [low, high] = summarize({}, {&runs[0], &runs[1], &runs[2]}).p50_ci_ms.value();
  EXPECT_NEAR(low, 8.75, 0.01);
  EXPECT_NEAR(high, 13.76, 0.01);
}

std::pair<std::string, double> stop_of(const StopLimits& limits,
                                       const std::function<int64_t(int64_t)>& latency) {
  LimitRule rule(limits);
  const auto log = SampleLog::make();
  int64_t at = 0;
  do {
    const int64_t next = latency(log->count());
    log->add(std::exchange(at, at + next), next);
  } while (!rule.should_stop(*log, at));
  return {rule.reason(), to_seconds(at)};
}

TEST(Stopping, EndsWhenPreciseOrWhenTimeIsUp) {
  using Stop = std::pair<std::string, double>;
  const auto steady = [](int64_t) { return millisecond; };
  EXPECT_EQ(stop_of({}, steady), Stop("precise", 1));
  EXPECT_EQ(stop_of({}, [](int64_t i) { return millisecond + 1000 * i; }).first, "time limit");
  EXPECT_EQ(stop_of({}, [](int64_t) { return 10'000 * millisecond; }), Stop("time limit", 60));
  EXPECT_EQ(stop_of({.iterations = 20'000}, steady), Stop("iterations", 20));
  EXPECT_EQ(stop_of({.iterations = 20'000, .duration_s = 3}, steady), Stop("duration", 3));
}

TEST(FixedRate, AStallAlsoDelaysTheFramesBehindIt) {
  Sleeper workload([](int run) { return run == 2 ? 35 * millisecond : 0; });
  LimitRule rule({.iterations = 8});
  const auto log = SampleLog::make();
  time_at_rate(workload, 100, rule, *log);
  EXPECT_GE(log->kept()[2].latency_ns, 35 * millisecond);
  EXPECT_GE(log->kept()[3].latency_ns, 25 * millisecond);
  EXPECT_GE(log->kept()[4].latency_ns, 15 * millisecond);
  EXPECT_GE(log->misses(), 3);
  EXPECT_NEAR(to_ms(log->kept()[7].start_ns - log->kept()[0].start_ns), 70, 1e-3);
}

TEST(WarmUp, GoesOnWhileTheModelGetsFaster) {
  Sleeper workload([](int run) { return std::max(1, 160 - 32 * run) * millisecond; });
  const WarmUp warm_up = warm_up_until_stable(workload, millisecond, to_ns(30));
  EXPECT_EQ(warm_up.settled, true);
  EXPECT_GE(warm_up.count, 8);
}

}  // namespace
}  // namespace headroom
