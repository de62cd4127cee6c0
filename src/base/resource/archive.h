#pragma once

#include <map>

#include "base/files.h"
#include "base/progress.h"

namespace headroom {

// Returns a .tar.gz of these files, with no owner or time.
std::string make_archive(const std::map<fs::path, std::string>& files);

bool has_archive_extension(const std::string& name);

// Unpacks a tar or zip file into an empty folder. An entry that would land or lead outside the
// folder is an error.
void extract_archive(const fs::path& archive, const fs::path& folder, Progress& progress);

// Returns the first entry whose name has this ending, from a zip file or of one that was appended
// to another file. Returns nothing if there is no such entry or no zip file. Refuses an entry of
// over `max_bytes`.
std::optional<std::string> read_zip_entry(const fs::path& file, std::string_view ending,
                                          size_t max_bytes);

}  // namespace headroom
