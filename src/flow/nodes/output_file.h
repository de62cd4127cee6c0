#pragma once

#include <unistd.h>

#include "base/files.h"

namespace headroom::flow {

// Refuses a file that a sink could not open. Sinks open theirs only at the first frame, so that a
// flow that cannot start spoils none.
inline void check_output_file(const fs::path& path) {
  if (fs::is_directory(path)) throw file_error("write", path, EISDIR);
  const fs::path folder = fs::absolute(path).parent_path();
  make_folders(folder);
  if (access((fs::exists(path) ? path : folder).c_str(), W_OK) != 0)
    throw file_error("write", path, errno);
}

}  // namespace headroom::flow
