#pragma once

#include <map>

#include "base/files.h"
#include "base/progress.h"

namespace headroom {

// A .tar.gz of these files, with no owner or time.
std::string make_archive(const std::map<fs::path, std::string>& files);

bool has_archive_extension(const std::string& name);

// Unpacks a tar or zip file into an empty folder. An entry that would land or lead outside the
// folder is an error.
void extract_archive(const fs::path& archive, const fs::path& folder, Progress& progress);

}  // namespace headroom
