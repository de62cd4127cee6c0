#pragma once

#include "base/files.h"

namespace headroom {

// Returns the lines without their ends, of whichever system, and without a byte-order mark. Refuses
// what is not UTF-8.
std::vector<std::string> read_text_lines(const fs::path& file, size_t max_bytes);

}  // namespace headroom
