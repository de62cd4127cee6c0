#include "base/stats/duration_counts.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/stats/intervals.h"

namespace headroom {
namespace {

// Each doubling has 2 to the power of this many bins.
constexpr int fine_bits = 8;

size_t bin_of(uint64_t ns) {
  const int shift = std::max(0, static_cast<int>(std::bit_width(ns)) - fine_bits - 1);
  return (static_cast<size_t>(shift) << fine_bits) + (ns >> shift);
}

int64_t middle_of_bin(int64_t bin) {
  const int64_t shift = std::max<int64_t>(0, (bin >> fine_bits) - 1);
  return ((bin - (shift << fine_bits)) << shift) + (int64_t{1} << shift) / 2;
}

}  // namespace

void DurationCounts::add(int64_t duration_ns) {
  duration_ns = std::max<int64_t>(duration_ns, 0);
  const size_t bin = bin_of(duration_ns);
  if (bin >= bins_.size()) bins_.resize(bin + 1);
  ++bins_[bin];
  ++count_;
  sum_ns_ += duration_ns;
  max_ns_ = std::max(max_ns_, duration_ns);
}

int64_t DurationCounts::count_up_to(int64_t duration_ns) const {
  const size_t end = std::min(bins_.size(), bin_of(duration_ns) + 1);
  return std::accumulate(bins_.data(), bins_.data() + end, int64_t{0});
}

std::optional<int64_t> DurationCounts::quantile_ns(double fraction) const {
  if (count_ < samples_needed(fraction)) return {};
  auto rank = static_cast<int64_t>(std::ceil(fraction * static_cast<double>(count_)));
  int64_t bin = 0;
  while ((rank -= bins_[bin]) > 0) ++bin;
  return std::min(middle_of_bin(bin), max_ns_);
}

}  // namespace headroom
