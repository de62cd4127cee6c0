#pragma once

#include <sys/stat.h>

#include "base/files.h"

namespace headroom {

// Returns a text that changes whenever the file is written or replaced, and is empty if there is no
// file. It reads no content. Tools can set the time of modification, but not the time of change.
inline std::string stamp_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace headroom
