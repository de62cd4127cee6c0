#include <cmath>
#include <random>

#include "base/stats/intervals.h"
#include "base/stats/patterns.h"
#include "support/gtest.h"

namespace headroom {
namespace {

// Log-normal around 1, with each value correlated to the one before.
std::vector<double> noise(std::mt19937& random, int count, double spread, double correlation = 0) {
  std::normal_distribution<double> normal;
  std::vector<double> values;
  for (double state = normal(random); std::ssize(values) < count;) {
    state = correlation * state + std::sqrt(1 - correlation * correlation) * normal(random);
    values.push_back(std::exp(spread * state));
  }
  return values;
}

double coverage(int count, double fraction, double truth, double correlation) {
  constexpr int trials = 400;
  std::mt19937 random(1);
  int covered = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Estimate estimate =
        Series(noise(random, count, 0.2, correlation)).quantile(fraction).value();
    if (estimate.low <= truth && truth <= estimate.high) ++covered;
  }
  return covered / double{trials};
}

TEST(Quantile, IntervalsHoldTheTruthAsOftenAsTheySay) {
  EXPECT_GE(coverage(6, 0.5, 1, 0), 0.93);
  EXPECT_GE(coverage(36, 0.9, std::exp(0.2 * 1.2816), 0), 0.93);
  EXPECT_GE(coverage(1000, 0.99, std::exp(0.2 * 2.3263), 0), 0.93);
  EXPECT_THAT(coverage(500, 0.5, 1, 0), DoubleNear(0.96, 0.03));
}

// The textbook interval, which assumes independence, covers less than half of these.
TEST(Quantile, IntervalsAllowForSlowSpells) { EXPECT_GE(coverage(2000, 0.5, 1, 0.95), 0.91); }

TEST(Quantile, NeedsEnoughSamples) {
  for (const auto& [fraction, needed] : {std::pair(0.5, 6), {0.9, 36}, {0.99, 368}}) {
    EXPECT_FALSE(Series(std::vector<double>(needed - 1, 1)).quantile(fraction));
    EXPECT_TRUE(Series(std::vector<double>(needed, 1)).quantile(fraction));
  }
}

// The expected values are SciPy's.
TEST(Intervals, MatchStudentAndWilson) {
  EXPECT_NEAR(mean_estimate(std::vector<double>{1, 2, 3}).high, 4.4841, 1e-3);
  EXPECT_NEAR(mean_estimate(std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}).low, 3.7719,
              1e-3);
  EXPECT_NEAR(proportion_estimate(282, 300).low, 0.9072, 1e-4);
  EXPECT_NEAR(proportion_estimate(0, 10).high, 0.2775, 1e-4);
}

TEST(Intervals, APairedChangeCoversTheTruth) {
  std::mt19937 random(7);
  for (const auto [up, down] : {std::pair(0.02, 0.06), {0.0, 0.01}, {0.15, 0.15}}) {
    std::discrete_distribution<size_t> outcome({up, down, 1 - up - down});
    int covered = 0;
    double widths = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::array<int64_t, 3> counts{};
      for (int sample = 0; sample < 200; ++sample) ++counts.at(outcome(random));
      const Estimate change = paired_change_estimate(counts[0], counts[1], 200);
      covered += static_cast<int>(change.low <= up - down && up - down <= change.high);
      widths += change.high - change.low;
    }
    EXPECT_GE(covered, 930);
    EXPECT_LT(widths / 1000, 2 * 1.96 * std::sqrt((up + down + 0.02) / 200));
  }
}

TEST(Patterns, PlainNoiseAndLongTailsHaveNone) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 60; ++trial) {
    auto values = noise(random, 200 + 30 * trial, 0.01 * (1 + trial % 30));
    for (size_t i = 0; i < values.size(); i += 40) values[i] *= 20;
    EXPECT_FALSE(find_drift(values)) << trial;
    EXPECT_FALSE(find_two_peaks(values)) << trial;
  }
}

TEST(Patterns, ARampIsDriftAndNotTwoPeaks) {
  std::mt19937 random(3);
  auto values = noise(random, 1000, 0.02);
  for (size_t i = 0; i < values.size(); ++i) values[i] *= 1 + 0.0005 * static_cast<double>(i);
  EXPECT_NEAR(find_drift(values).value().early, 1.05, 0.02);
  EXPECT_NEAR(find_drift(values).value().late, 1.45, 0.02);
  EXPECT_FALSE(find_two_peaks(values));
}

TEST(Patterns, EveryFourthRunSlowIsTwoPeaksAndNotDrift) {
  std::mt19937 random(4);
  auto values = noise(random, 1000, 0.02);
  for (size_t i = 0; i < values.size(); i += 4) values[i] *= 1.5;
  const TwoPeaks peaks = find_two_peaks(values).value();
  EXPECT_NEAR(peaks.slow / peaks.fast, 1.5, 0.02);
  EXPECT_NEAR(peaks.slow_share, 0.25, 0.001);
  EXPECT_FALSE(find_drift(values));
}

}  // namespace
}  // namespace headroom
