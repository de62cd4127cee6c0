// A suite's rows for other programs: spreadsheets, and CI servers.
#pragma once

#include "record/record.h"

namespace headroom {

std::string render_csv(const Record& suite);
std::string render_junit(const Record& suite);

}  // namespace headroom
