#pragma once

#include "report/page.h"

namespace headroom {

// In aligned columns, indented by two spaces.
std::string render_text(const Table& table);

}  // namespace headroom
