#include "base/stats/patterns.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/ranges.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"

namespace headroom {
namespace {

constexpr size_t min_samples = 60;

// Otsu's split: the size of the lower cluster that leaves the most variance between the two.
size_t best_split(const std::vector<double>& sorted) {
  const double total = sum_of(sorted);
  double lower_sum = 0;
  std::pair<double, size_t> best = {-1, 1};
  for (size_t size = 1; size < sorted.size(); ++size) {
    lower_sum += sorted[size - 1];
    const auto lower = static_cast<double>(size);
    const auto upper = static_cast<double>(sorted.size() - size);
    const double gap = (total - lower_sum) / upper - lower_sum / lower;
    best = std::max(best, {lower * upper * gap * gap, size});
  }
  return best.second;
}

}  // namespace

std::optional<Drift> find_drift(std::span<const double> series) {
  if (series.size() < min_samples) return {};
  const auto fifths = split_evenly(series, 5);
  const Estimate early = Series({fifths[0].begin(), fifths[0].end()}).quantile(0.5).value();
  const Estimate late = Series({fifths[4].begin(), fifths[4].end()}).quantile(0.5).value();
  const bool apart = early.high < late.low || late.high < early.low;
  if (!apart || std::abs(late.value - early.value) < 0.05 * early.value) return {};

  // The middle must lie between the ends, give or take, or the run merely wandered.
  const auto [least, most] = std::minmax(early.value, late.value);
  const double slack = (most - least) / 2;
  for (const auto fifth : fifths) {
    if (const double level = median(fifth); level < least - slack || level > most + slack)
      return {};
  }
  return Drift{early.value, late.value};
}

std::optional<TwoPeaks> find_two_peaks(std::span<const double> series) {
  if (series.size() < min_samples) return {};
  // In logarithms and without the slowest 2%, so that a long tail does not pass for a peak.
  std::vector<double> logs;
  for (const double value : series) logs.push_back(std::log(std::max(value, 1e-9)));
  std::ranges::sort(logs);
  logs.resize(logs.size() * 98 / 100);

  const size_t split = best_split(logs);
  if (std::min(split, logs.size() - split) < series.size() / 10) return {};
  const double fast = quantile_of_sorted(std::span(logs).first(split), 0.5);
  const double slow = quantile_of_sorted(std::span(logs).subspan(split), 0.5);
  if (slow - fast < std::log(1.15)) return {};

  const auto near = [&](double centre) {
    const double reach = (slow - fast) / 6;
    return std::ranges::upper_bound(logs, centre + reach) -
           std::ranges::lower_bound(logs, centre - reach);
  };
  if (3 * (near((fast + slow) / 2) + 1) > std::min(near(fast), near(slow))) return {};
  return TwoPeaks{std::exp(fast), std::exp(slow),
                  static_cast<double>(series.size() - split) / static_cast<double>(series.size())};
}

}  // namespace headroom
