#pragma once

#include "report/page.h"

namespace headroom {

std::string escape_html(std::string_view text);

// Positions are percentages and only the data is stretched, so text keeps its size at any width.
std::string render_chart(const Chart& chart);

}  // namespace headroom
