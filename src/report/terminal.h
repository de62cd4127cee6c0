#pragma once

#include "report/page.h"

namespace headroom {

// Returns the table in aligned columns, indented by two spaces.
std::string render_text(const Table& table);

}  // namespace headroom
