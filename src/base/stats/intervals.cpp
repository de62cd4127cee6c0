#include "base/stats/intervals.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "base/error.h"
#include "base/ranges.h"
#include "base/stats/descriptive.h"

namespace headroom {
namespace {

constexpr double z_95 = 1.959964;
constexpr size_t max_blocks = 10;

}  // namespace

double student_t_95(size_t degrees_of_freedom) {
  constexpr std::array table = {12.7062, 4.3027, 3.1824, 2.7764, 2.5706,
                                2.4469,  2.3646, 2.3060, 2.2622};
  ensure(degrees_of_freedom > 0, "two values for an interval");
  if (degrees_of_freedom <= table.size()) return table[degrees_of_freedom - 1];
  // Fisher's expansion in 1/n, good to three decimals from here on.
  const auto n = static_cast<double>(degrees_of_freedom);
  return z_95 + 2.3723 / n + 2.8225 / (n * n) + 2.5558 / (n * n * n);
}

int64_t samples_needed(double fraction) {
  return static_cast<int64_t>(
      std::ceil(std::log(0.025) / std::log(std::max(fraction, 1 - fraction))));
}

Series::Series(std::vector<double> values) : values_(std::move(values)), sorted_(values_) {
  std::ranges::sort(sorted_);
}

// Woodruff's method: bound the share of samples below the estimate, and read the interval off the
// sorted samples at those shares. The share's error is the binomial one, or the one seen between
// consecutive blocks if that is larger, as it is when slow and fast samples come in spells.
std::optional<Estimate> Series::quantile(double fraction) const {
  if (std::ssize(values_) < samples_needed(fraction)) return {};
  const auto count = static_cast<double>(values_.size());
  const double value = quantile_of_sorted(sorted_, fraction);

  std::vector<double> shares;
  for (const auto block : split_evenly(values_, std::min(max_blocks, values_.size() / 3))) {
    const auto below = count_if(block, [&](double sample) { return sample <= value; });
    shares.push_back(static_cast<double>(below) / static_cast<double>(block.size()));
  }
  const Estimate share = mean_estimate(shares);
  const double margin =
      std::max(share.high - share.value, z_95 * std::sqrt(fraction * (1 - fraction) / count));

  const auto at_rank = [&](double rank) {
    return sorted_[static_cast<size_t>(std::clamp(rank, 0.0, count - 1))];
  };
  return Estimate{value, at_rank(std::floor(count * (fraction - margin) - 0.5)),
                  at_rank(std::ceil(count * (fraction + margin) - 0.5))};
}

Estimate mean_estimate(std::span<const double> values) {
  const double centre = mean(values);
  const double margin = student_t_95(values.size() - 1) * standard_deviation(values) /
                        std::sqrt(static_cast<double>(values.size()));
  return {centre, centre - margin, centre + margin};
}

// Yuen's interval, from the spread with the ends pulled in.
Estimate trimmed_mean_estimate(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const size_t cut = sorted.size() / 5;
  const std::span<const double> middle = std::span(sorted).subspan(cut, sorted.size() - 2 * cut);
  for (double& value : sorted) value = std::clamp(value, middle.front(), middle.back());
  const auto kept = static_cast<double>(middle.size());
  const double error = standard_deviation(sorted) *
                       std::sqrt(static_cast<double>(sorted.size() - 1) / (kept * (kept - 1)));
  const double centre = mean(middle);
  const double margin = student_t_95(middle.size() - 1) * error;
  return {centre, centre - margin, centre + margin};
}

Estimate paired_change_estimate(int64_t gained, int64_t lost, int64_t count) {
  const auto padded = static_cast<double>(count + 2);
  const double up = static_cast<double>(gained + 1) / padded;
  const double down = static_cast<double>(lost + 1) / padded;
  const double half = z_95 * std::sqrt((up + down - (up - down) * (up - down)) / padded);
  return {static_cast<double>(gained - lost) / static_cast<double>(count),
          std::max(-1.0, up - down - half), std::min(1.0, up - down + half)};
}

Estimate ratio_estimate(std::span<const int64_t> parts, std::span<const int64_t> wholes) {
  constexpr size_t resamples = 2000;
  const double whole = sum_of(wholes);
  ensure(parts.size() == wholes.size() && whole > 0, "a whole for each part");
  std::mt19937_64 random(parts.size());
  std::vector<double> ratios;
  while (ratios.size() < resamples) {
    int64_t part_sum = 0;
    int64_t whole_sum = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const size_t drawn = random() % parts.size();
      part_sum += parts[drawn];
      whole_sum += wholes[drawn];
    }
    if (whole_sum > 0)
      ratios.push_back(static_cast<double>(part_sum) / static_cast<double>(whole_sum));
  }
  std::ranges::sort(ratios);
  return {sum_of(parts) / whole, quantile_of_sorted(ratios, 0.025),
          quantile_of_sorted(ratios, 0.975)};
}

Estimate proportion_estimate(int64_t hits, int64_t count) {
  const auto n = static_cast<double>(count);
  const double share = static_cast<double>(hits) / n;
  const double pull = z_95 * z_95 / n;
  const double centre = (share + pull / 2) / (1 + pull);
  const double margin = z_95 * std::sqrt((share * (1 - share) + pull / 4) / n) / (1 + pull);
  return {share, std::clamp(centre - margin, 0.0, share), std::clamp(centre + margin, share, 1.0)};
}

}  // namespace headroom
