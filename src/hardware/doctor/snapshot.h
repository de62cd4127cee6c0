#pragma once

#include "hardware/platform/system_files.h"

namespace headroom {

// Returns a .tar.gz of what was read through the recording `files`, which `doctor --root` can read
// again. Nothing else is in it, and of that, not the lines that could name a board, a host or a
// person.
std::string make_snapshot(const SystemFiles& files);

}  // namespace headroom
