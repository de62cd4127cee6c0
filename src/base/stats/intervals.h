// All intervals here have 95% confidence. docs/internals/method.md gives the reasoning.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace headroom {

struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

// Returns the fewest samples whose largest lies above the true quantile with 97.5% confidence: 6
// for p50, 36 for p90 and 368 for p99.
int64_t samples_needed(double fraction);

// A series keeps samples in the order in which they were taken, since neighbours are seldom
// independent.
class Series {
 public:
  explicit Series(std::vector<double> values);

  // Returns nothing if there are too few samples to bound the quantile.
  std::optional<Estimate> quantile(double fraction) const;
  std::span<const double> sorted() const { return sorted_; }

 private:
  std::vector<double> values_;
  std::vector<double> sorted_;
};

// Returns the mean with Student's interval. It needs two values.
Estimate mean_estimate(std::span<const double> values);
// Returns the mean of the middle 60%, so that a run that was disturbed does not decide it. It needs
// two values.
Estimate trimmed_mean_estimate(std::span<const double> values);
// Returns the factor of a 95% interval.
double student_t_95(size_t degrees_of_freedom);
// Estimates the change in a share between two trials on the same samples, by Bonett and Price's
// interval.
Estimate paired_change_estimate(int64_t gained, int64_t lost, int64_t count);
// Returns the sum of `parts` over the sum of `wholes`, with the percentile bootstrap's interval. It
// resamples the pairs, and gives the same result each time. The wholes must not all be 0.
Estimate ratio_estimate(std::span<const int64_t> parts, std::span<const int64_t> wholes);
// Returns the share with Wilson's interval.
Estimate proportion_estimate(int64_t hits, int64_t count);

}  // namespace headroom
