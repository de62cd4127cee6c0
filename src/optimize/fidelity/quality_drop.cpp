#include "optimize/fidelity/quality_drop.h"

#include <cmath>

#include "base/ranges.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"

namespace headroom {
namespace {

// Returns half the width of the interval of a change in the headline.
Number jackknife_margin(const std::vector<double>& before, const std::vector<double>& after) {
  if (before.size() != after.size() || before.size() < 2) return {};
  std::vector<double> changes(before.size());
  std::ranges::transform(after, before, changes.begin(), std::minus());
  // Each change is of all groups but one, so they lie closer together than the groups' own would.
  const Estimate estimate = mean_estimate(changes);
  return (estimate.high - estimate.value) * static_cast<double>(changes.size() - 1);
}

// Samples on which the two never differ do not prove that they never will, so resampling them gives
// too narrow an interval. Three in `count` may differ unseen.
std::array<double, 2> at_least_unseen(std::array<double, 2> interval, double change, double count) {
  return {std::min(interval[0], change - 3 / count), std::max(interval[1], change + 3 / count)};
}

}  // namespace

std::optional<QualityDrop> drop_in_score(const Quality& original, const Quality& optimized,
                                         const PairedAnswers& paired) {
  const Metric& was = original.metrics.at(0);
  // A rate of errors stands for the share that is right, as in MLPerf's rule for WER.
  const bool is_error_rate = !was.higher_is_better && was.unit == fraction_unit;
  const double whole = is_error_rate ? 1 - was.value : std::abs(was.value);
  if (whole <= 0) return {};
  const double change = optimized.metrics.at(0).value - was.value;
  Interval interval;
  if (was.key == "top1") {
    interval = paired.top1_change_ci;
  } else if (paired.error_change_ci) {
    const auto words = static_cast<double>(sum_of(original.sample_errors.length));
    interval = at_least_unseen(*paired.error_change_ci, change, words);
  } else if (const Number margin = jackknife_margin(original.jackknife, optimized.jackknife)) {
    interval = {change - *margin, change + *margin};
    if (*margin == 0)
      interval = at_least_unseen(*interval, change, static_cast<double>(original.count) / whole);
  }
  const double factor = (was.higher_is_better ? -1 : 1) / whole;
  // Adding 0 turns a negative zero into a plain one.
  QualityDrop drop{change * factor + 0.0, {}, was.label};
  if (interval) {
    drop.drop_ci = {(*interval)[0] * factor, (*interval)[1] * factor};
    std::ranges::sort(*drop.drop_ci);
  }
  return drop;
}

QualityDrop drop_in_answers(int64_t changed_count, int64_t count) {
  if (count == 0) return {};
  const Estimate share = proportion_estimate(changed_count, count);
  return {share.value, std::array{share.low, share.high}, agreement_basis};
}

QualityDrop drop_in_likeness(std::span<const double> likenesses) {
  if (likenesses.empty()) return {};
  QualityDrop drop{1 - mean(likenesses), {}, agreement_basis};
  if (likenesses.size() < 2) return drop;
  const Estimate estimate = mean_estimate(likenesses);
  drop.drop_ci = {std::max(0.0, 1 - estimate.high), 1 - estimate.low};
  return drop;
}

}  // namespace headroom
