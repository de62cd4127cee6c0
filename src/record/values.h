// In a Record, what is unknown is empty, never 0.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace headroom {

using Number = std::optional<double>;
using Count = std::optional<int64_t>;
using Text = std::optional<std::string>;
// An Interval holds the ends of a 95% confidence interval.
using Interval = std::optional<std::array<double, 2>>;
// Peaks holds the TOPS of each precision.
using Peaks = std::map<std::string, double>;

}  // namespace headroom
