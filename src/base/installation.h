// Where this copy of Headroom lies, and which one it is.
#pragma once

#include "base/files.h"

namespace headroom {

// Holds bin/ and lib/.
fs::path installation_folder();
// The command, also if this code runs as a library in someone else's program.
fs::path own_executable();
// The same for builds of the same source, on any processor.
std::string_view build_id();

}  // namespace headroom
