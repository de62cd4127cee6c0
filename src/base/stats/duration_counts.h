#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace headroom {

// This counts any number of durations in memory that does not grow. Quantiles are right to 0.2%.
class DurationCounts {
 public:
  void add(int64_t duration_ns);

  int64_t count() const { return count_; }
  int64_t sum_ns() const { return sum_ns_; }
  int64_t max_ns() const { return max_ns_; }
  int64_t count_up_to(int64_t duration_ns) const;
  // Returns nothing if there are too few durations to bound the quantile.
  std::optional<int64_t> quantile_ns(double fraction) const;

 private:
  std::vector<int64_t> bins_;
  int64_t count_ = 0;
  int64_t sum_ns_ = 0;
  int64_t max_ns_ = 0;
};

}  // namespace headroom
