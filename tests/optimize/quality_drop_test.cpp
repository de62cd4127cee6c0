#include "optimize/fidelity/quality_drop.h"

#include <random>

#include "base/stats/descriptive.h"
#include "support/gtest.h"

namespace headroom {
namespace {

TEST(QualityDrop, IsAShareOfTheOriginalsScore) {
  const Quality was{.metrics = {standard_metric("top1", 0.8)}};
  const Quality is{.metrics = {standard_metric("top1", 0.78)}};
  const auto drop = drop_in_score(was, is, {.top1_change_ci = std::array{-0.04, 0.0}}).value();
  EXPECT_NEAR(*drop.drop, 0.025, 1e-12);
  EXPECT_NEAR((*drop.drop_ci)[1], 0.05, 1e-12);
}

TEST(QualityDrop, AnErrorRateStandsForWhatIsRightAndIsNeverCertain) {
  Quality was{
      .metrics = {{.key = "wer", .unit = fraction_unit, .value = 0.2, .higher_is_better = false}}};
  was.sample_errors.length = {40, 60};
  Quality is = was;
  const auto same = drop_in_score(was, is, {.error_change_ci = std::array{0.0, 0.0}}).value();
  EXPECT_NEAR((*same.drop_ci)[1], 0.03 / 0.8, 1e-12);
  is.metrics[0].value = 0.22;
  EXPECT_NEAR(*drop_in_score(was, is, {})->drop, 0.025, 1e-12);
}

Quality mean_with_jackknife(const std::vector<double>& scores) {
  Quality quality{.count = std::ssize(scores), .metrics = {{.key = "miou", .value = mean(scores)}}};
  for (size_t group = 0; group < 10; ++group) {
    std::vector<double> others;
    for (size_t i = 0; i < scores.size(); ++i) {
      if (i % 10 != group) others.push_back(scores[i]);
    }
    quality.jackknife.push_back(mean(others));
  }
  return quality;
}

TEST(QualityDrop, TheJackknifesIntervalHoldsTheTruthNineteenTimesInTwenty) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> difficulty(0.5, 1.5);
  std::normal_distribution<double> loss(0.02, 0.05);
  int held = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<double> before(200);
    std::ranges::generate(before, [&] { return difficulty(random); });
    const auto after = collect(before, [&](double score) { return score - loss(random); });
    const auto [low, high] =
        *drop_in_score(mean_with_jackknife(before), mean_with_jackknife(after), {})->drop_ci;
    held += static_cast<int>(low <= 0.02 && 0.02 <= high);
    // Unpaired, the samples' own spread would make it eight times as wide.
    ASSERT_LT(high - low, 0.04);
  }
  EXPECT_NEAR(held, 950, 20);
}

}  // namespace
}  // namespace headroom
