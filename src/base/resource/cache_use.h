// Records which entries of the cache are in use, and when each was last used. An entry is the file
// or folder KIND/NAME in the cache, whatever the kind.
#pragma once

#include <optional>

#include "base/files.h"

namespace headroom {

// Returns KIND/NAME for a path in an entry or for a file that belongs beside one, such as its log.
// It is empty for a path outside the cache.
std::optional<fs::path> cache_entry_of(const fs::path& path);

// The time of this file is the entry's last use. It also proves that Headroom made the entry.
fs::path usage_note(const fs::path& entry);
fs::path usage_notes_folder();

// Keeps the entry that holds `path` from eviction until this process ends. It does nothing for a
// path outside the cache.
void hold_cached(const fs::path& path);
// Does the same for a path that Headroom itself writes, which eviction may therefore remove later.
void claim_cached(const fs::path& path);

// Scratch folders have random names, so whoever makes one in the cache holds this entry instead.
inline constexpr const char* scratch_entry = "partial/scratch";

// While it is held, no process starts to use the entry.
class EvictionLock {
 public:
  // It never waits.
  explicit EvictionLock(const fs::path& entry);
  // It is false if some process, which may be this one, uses the entry.
  explicit operator bool() const { return is_held_; }

 private:
  FileDescriptor file_;
  bool is_held_ = false;
};

}  // namespace headroom
