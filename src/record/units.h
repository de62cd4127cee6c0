// Figures as people read them: three significant digits, in the unit that suits their size.
#pragma once

#include <string>

#include "record/values.h"

namespace headroom {

inline constexpr const char* unknown_text = "unknown";

std::string format_number(Number value);
std::string format_count(int64_t count);
std::string format_quantity(Number value, std::string_view unit);
// Figures that stand side by side take their unit from the same one, `like`.
std::string format_ms(Number milliseconds, Number like = {});
std::string format_ms_interval(const Interval& milliseconds, Number like = {});
std::string format_joules(Number joules);
std::string format_megabytes(Number megabytes);
std::string format_bytes(Number bytes);
std::string format_percent(Number fraction);

}  // namespace headroom
