// None of these takes an empty sample.
#pragma once

#include <span>
#include <vector>

namespace headroom {

double mean(std::span<const double> values);
// Returns the sample standard deviation, and 0 for a single value.
double standard_deviation(std::span<const double> values);
// Interpolates between neighbours, as NumPy does by default.
double quantile_of_sorted(std::span<const double> sorted, double fraction);
double quantile(std::vector<double> values, double fraction);
double median(std::span<const double> values);
// Returns the slope of the least-squares line.
double slope(std::span<const double> x, std::span<const double> y);

// Returns consecutive parts of nearly equal length.
std::vector<std::span<const double>> split_evenly(std::span<const double> values, size_t parts);

}  // namespace headroom
