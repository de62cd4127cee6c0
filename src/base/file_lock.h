#pragma once

#include <functional>
#include <string>

#include "base/files.h"

namespace headroom {

// This lock holds between processes, also those of different users. The kernel frees it when its
// holder dies, so none goes stale.
class FileLock {
 public:
  enum class Kind { exclusive, shared };

  // Blocks until the lock is held or the user interrupts. If it must wait, `on_wait` is told the
  // description that the holder left.
  FileLock(const fs::path& path, Kind kind, std::string_view description,
           const std::function<void(const std::string& holder)>& on_wait);

 private:
  FileDescriptor file_;
};

}  // namespace headroom
