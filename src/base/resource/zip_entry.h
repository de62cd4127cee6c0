#pragma once

#include <optional>

#include "base/files.h"

namespace headroom {

// The first entry whose name ends so, of a zip file or of one that was appended to another file.
// Empty if there is no such entry or no zip file. Refuses an entry of over `max_bytes`.
std::optional<std::string> read_zip_entry(const fs::path& file, std::string_view ending,
                                          size_t max_bytes);

}  // namespace headroom
