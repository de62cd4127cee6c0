#pragma once

#include <chrono>

#include "analysis/logs/cells.h"

namespace headroom {

// Reads the local time of tegrastats or trtexec: "05-13-2026 12:53:24" or "05/13/2026-12:53:24".
inline Number seconds_of_date(std::string_view text) {
  constexpr std::string_view pattern = "00.00.0000.00.00.00";
  if (text.size() != pattern.size()) return {};
  std::array<unsigned, 6> fields{};
  size_t field = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (is_digit(text[i]) != (pattern[i] == '0')) return {};
    if (is_digit(text[i])) {
      fields.at(field) = 10 * fields.at(field) + (text[i] - '0');
    } else {
      ++field;
    }
  }
  const auto [month, day, year, hour, minute, second] = fields;
  const auto date =
      std::chrono::year(static_cast<int>(year)) / std::chrono::month(month) / std::chrono::day(day);
  if (!date.ok()) return {};
  return 86400.0 * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         3600 * hour + 60 * minute + second;
}

}  // namespace headroom
