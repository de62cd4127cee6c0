#include "base/resource/cache_use.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <mutex>

#include "base/resource/cache.h"
#include "base/resource/digest.h"

namespace headroom {
namespace {

// Each entry has a byte of one lock file, so any number of them take one descriptor. The kernel
// frees these locks when their process ends, however it ends.
bool lock_entry(const FileDescriptor& file, const fs::path& entry, short type, int command) {
  struct flock range{};
  range.l_type = type;
  range.l_start = static_cast<off_t>(std::stoll(sha256(entry.string()).substr(0, 15), nullptr, 16));
  range.l_len = 1;
  return fcntl(file.get(), command, &range) == 0;
}

FileDescriptor open_entry_locks(int access) {
  std::error_code read_only;
  fs::create_directories(usage_notes_folder(), read_only);
  return FileDescriptor(
      open((usage_notes_folder() / "locks").c_str(), access | O_CREAT | O_CLOEXEC, 0666));
}

// A cache that cannot be written to is still usable, so nothing here is an error.
void hold_entry(const fs::path& entry) {
  static std::mutex mutex;
  static std::map<fs::path, FileDescriptor> held_by_cache;
  const std::scoped_lock lock(mutex);
  FileDescriptor& file = held_by_cache[cache_folder()];
  if (!file) file = open_entry_locks(O_RDONLY);
  lock_entry(file, entry, F_RDLCK, F_OFD_SETLKW);
  utimensat(AT_FDCWD, usage_note(entry).c_str(), nullptr, 0);
}

}  // namespace

std::optional<fs::path> cache_entry_of(const fs::path& path) {
  const fs::path inside = fs::absolute(path).lexically_normal().lexically_relative(
      fs::absolute(cache_folder()).lexically_normal());
  if (!stays_inside(inside) || std::distance(inside.begin(), inside.end()) < 2) return {};
  std::string name = *std::next(inside.begin());
  for (const std::string_view end :
       {".evicted", ".dependencies", ".doubted", ".json", ".lock", ".log", "-validator"}) {
    if (name.ends_with(end)) name.resize(name.size() - end.size());
  }
  return name.empty() ? std::nullopt : std::optional(*inside.begin() / name);
}

fs::path usage_notes_folder() { return cache_folder() / ".usage"; }

fs::path usage_note(const fs::path& entry) { return usage_notes_folder() / entry; }

void hold_cached(const fs::path& path) {
  if (const auto entry = cache_entry_of(path)) return hold_entry(*entry);
  // The cache, or one kind in it, is often a link to a larger disk.
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(path, unreadable);
  for (const fs::path& kind : entries_of(cache_folder())) {
    const fs::path inside = real.lexically_relative(fs::weakly_canonical(kind, unreadable));
    if (!stays_inside(inside)) continue;
    if (const auto entry = cache_entry_of(kind / inside)) hold_entry(*entry);
  }
}

void claim_cached(const fs::path& path) {
  const auto entry = cache_entry_of(path);
  if (!entry) return;
  hold_entry(*entry);
  std::error_code read_only;
  fs::create_directories(usage_note(*entry).parent_path(), read_only);
  const FileDescriptor note(open(usage_note(*entry).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666));
}

EvictionLock::EvictionLock(const fs::path& entry) : file_(open_entry_locks(O_RDWR)) {
  if (!file_) throw file_error("write in", usage_notes_folder(), errno);
  is_held_ = lock_entry(file_, entry, F_WRLCK, F_OFD_SETLK);
}

}  // namespace headroom
