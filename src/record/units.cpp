#include "record/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace headroom {
namespace {

struct Unit {
  double factor;
  std::string_view name;
};

Unit time_unit(double milliseconds) {
  if (milliseconds >= 1000) return {1e-3, "s"};
  return milliseconds >= 0.1 ? Unit{1, "ms"} : Unit{1e3, "µs"};
}

int decimals_for(double value) {
  if (value == 0 || !std::isfinite(value)) return 0;
  return std::clamp(2 - static_cast<int>(std::floor(std::log10(std::abs(value)))), 0, 9);
}

}  // namespace

std::string format_number(Number value) {
  if (!value) return unknown_text;
  if (std::abs(*value) >= 1000 && std::abs(*value) < 1e15)
    return format_count(std::llround(*value));
  return fmt::format("{:.{}f}", *value, decimals_for(*value));
}

std::string format_count(int64_t count) {
  std::string text = std::to_string(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t end = text.size(); end > 3 + sign; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string format_quantity(Number value, std::string_view unit) {
  if (!value) return unknown_text;
  return fmt::format("{}{}{}", format_number(value), unit.starts_with('%') ? "" : " ", unit);
}

std::string format_ms(Number milliseconds, Number like) {
  if (!milliseconds) return unknown_text;
  const Unit unit = time_unit(like.value_or(*milliseconds));
  return format_quantity(*milliseconds * unit.factor, unit.name);
}

std::string format_ms_interval(const Interval& milliseconds, Number like) {
  if (!milliseconds) return unknown_text;
  const Unit unit = time_unit(like.value_or((*milliseconds)[0]));
  const double low = (*milliseconds)[0] * unit.factor;
  const double high = (*milliseconds)[1] * unit.factor;
  // One more digit, where a tight interval would otherwise read as a single value.
  const int decimals = decimals_for(low) + (high - low < low / 100 ? 1 : 0);
  return fmt::format("{:.{}f} to {:.{}f} {}", low, decimals, high, decimals, unit.name);
}

std::string format_joules(Number joules) {
  if (!joules) return unknown_text;
  if (*joules >= 1) return format_quantity(joules, "J");
  return *joules >= 1e-3 ? format_quantity(*joules * 1e3, "mJ")
                         : format_quantity(*joules * 1e6, "µJ");
}

std::string format_megabytes(Number megabytes) {
  if (!megabytes) return unknown_text;
  if (*megabytes >= 1000) return format_quantity(*megabytes / 1e3, "GB");
  return *megabytes >= 1 ? format_quantity(megabytes, "MB")
                         : format_quantity(*megabytes * 1e3, "kB");
}

std::string format_bytes(Number bytes) { return format_megabytes(bytes ? *bytes / 1e6 : Number()); }

std::string format_percent(Number fraction) {
  return fraction ? fmt::format("{:.1f}%", *fraction * 100) : unknown_text;
}

}  // namespace headroom
