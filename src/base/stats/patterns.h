// These functions find shapes in a series of latencies that one percentile hides.
#pragma once

#include <optional>
#include <span>

namespace headroom {

struct Drift {
  double early = 0;  // This is the median of the first fifth.
  double late = 0;   // This is the median of the last fifth.
};

// Finds a lasting change of 5% or more, as opposed to noise or a passing burst.
std::optional<Drift> find_drift(std::span<const double> series);

struct TwoPeaks {
  double fast = 0;
  double slow = 0;
  double slow_share = 0;
};

// Finds two clusters at least 15% apart, each with a tenth of the samples, and a valley between
// them.
std::optional<TwoPeaks> find_two_peaks(std::span<const double> series);

}  // namespace headroom
