// These functions tell where this copy of Headroom lies, and which one it is.
#pragma once

#include "base/files.h"

namespace headroom {

// Returns the folder that holds bin/ and lib/.
fs::path installation_folder();
// Returns the path of the command, also if this code runs as a library in someone else's program.
fs::path own_executable();
// Returns a text that is the same for all builds of the same source, on any processor.
std::string_view build_id();

}  // namespace headroom
