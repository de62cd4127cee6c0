#include "base/stats/descriptive.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/ranges.h"

namespace headroom {

double mean(std::span<const double> values) {
  ensure(!values.empty(), "values to average");
  return sum_of(values) / static_cast<double>(values.size());
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return values.size() < 2 ? 0 : std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double quantile_of_sorted(std::span<const double> sorted, double fraction) {
  ensure(!sorted.empty(), "values to take a quantile of");
  const double rank = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(rank);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   rank - static_cast<double>(below));
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  return quantile_of_sorted(values, fraction);
}

double median(std::span<const double> values) {
  return quantile({values.begin(), values.end()}, 0.5);
}

double slope(std::span<const double> x, std::span<const double> y) {
  const double x_centre = mean(x);
  const double y_centre = mean(y);
  double covariance = 0;
  double variance = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    covariance += (x[i] - x_centre) * (y[i] - y_centre);
    variance += (x[i] - x_centre) * (x[i] - x_centre);
  }
  return covariance / variance;
}

std::vector<std::span<const double>> split_evenly(std::span<const double> values, size_t parts) {
  std::vector<std::span<const double>> result;
  for (size_t part = 0; part < parts; ++part) {
    const size_t begin = values.size() * part / parts;
    result.push_back(values.subspan(begin, values.size() * (part + 1) / parts - begin));
  }
  return result;
}

}  // namespace headroom
