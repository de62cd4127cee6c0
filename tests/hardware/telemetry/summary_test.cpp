#include "hardware/telemetry/summary.h"

#include <cmath>

#include "hardware/telemetry/sampler.h"
#include "support/gtest.h"

namespace headroom {
namespace {

// Idle for a second, and then steady at 100 inferences a second.
Run make_run(double steady_s, const std::function<void(TelemetrySample&)>& fill) {
  Timeline timeline;
  for (int tick = 0; tick * 0.05 < 1 + steady_s; ++tick) {
    TelemetrySample sample{tick * 0.05};
    fill(sample);
    timeline.add(sample);
  }
  Run run{.timing = Timing{.inferences_per_s = 100},
          .phases = {{steady_phase, 1, 1 + steady_s}},
          .timeline = timeline.samples()};
  summarize_telemetry(run, "a sensor", false);
  return run;
}

void idle_then_20_watts(TelemetrySample& sample) { sample.power_w = sample.at_s < 0.9 ? 5 : 20; }

TEST(Energy, CoversTheSteadyStateOnly) {
  EXPECT_NEAR(make_run(2, idle_then_20_watts).energy.per_inference_j.value(), 0.2, 1e-9);
}

TEST(Energy, IsUnknownForARunTooShortForTheSensor) {
  const Energy energy = make_run(0.5, idle_then_20_watts).energy;
  EXPECT_FALSE(energy.per_inference_j || energy.mean_power_w);
  EXPECT_THAT(energy.unknown_reason.value(), HasSubstr("too short"));
}

TEST(Energy, ACounterThatMovesInStepsGivesItsTrueSlope) {
  const auto steps = [](double period_s) {
    return [=](TelemetrySample& sample) {
      sample.energy_j = 1e6 + 300 * period_s * std::floor(sample.at_s / period_s);
    };
  };
  EXPECT_NEAR(make_run(2, steps(0.107)).energy.mean_power_w.value(), 300, 4);
  EXPECT_FALSE(make_run(2, steps(1)).energy.mean_power_w);
}

TEST(Timeline, StaysBoundedAndKeepsPeaksAndEnergy) {
  const auto run = make_run(3600, [](TelemetrySample& sample) {
    idle_then_20_watts(sample);
    const bool spike = std::abs(sample.at_s - 1000.05) < 0.01;
    sample.rss_mb = spike ? 900 : 100;
    sample.gpu_process_count = spike ? 2 : 1;
    sample.throttle_reasons =
        spike ? std::vector<std::string>{"temperature"} : std::vector<std::string>();
  });
  EXPECT_LE(run.timeline.size(), Timeline::capacity + 1);
  EXPECT_EQ(run.timeline[0].at_s, 0);
  EXPECT_EQ(run.memory.peak_rss_mb, 900);
  EXPECT_EQ(run.telemetry.other_gpu_processes, 1);
  EXPECT_THAT(run.telemetry.throttle_reasons.value(), ElementsAre("temperature"));
  EXPECT_NEAR(run.energy.mean_power_w.value(), 20, 1e-6);
}

TEST(Memory, OfTheGpuIsTheRiseOverTheBaseline) {
  const auto run = make_run(
      1, [](TelemetrySample& sample) { sample.gpu_memory_mb = sample.at_s == 0 ? 500 : 1300; });
  EXPECT_EQ(run.memory.peak_gpu_mb, 800);
  EXPECT_EQ(run.memory.peak_rss_mb, std::nullopt);
}

TEST(Memory, OfTheGpuIsUnknownIfAnotherProcessLeftBeforeTheTiming) {
  const auto peak_mb = [](double came_s, double left_s) {
    const auto fill = [=](TelemetrySample& sample) {
      const int ours = sample.at_s > 0.3 ? 1 : 0;
      const int others = sample.at_s >= came_s && sample.at_s < left_s ? 1 : 0;
      sample.gpu_process_count = ours + others;
      sample.gpu_memory_mb = 500 + 800 * ours + 2000 * others;
    };
    return make_run(1, fill).memory.peak_gpu_mb;
  };
  EXPECT_EQ(peak_mb(0, 0), 800);
  EXPECT_EQ(peak_mb(0, 0.2), std::nullopt);
  EXPECT_EQ(peak_mb(0.5, 0.7), std::nullopt);
}

}  // namespace
}  // namespace headroom
