#include "base/resource/eviction.h"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <mutex>

#include "base/environment.h"
#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/resource/cache_use.h"

namespace headroom {
namespace {

struct StoredEntry {
  fs::path name;
  // The entry's own file or folder, and those beside it.
  std::vector<fs::path> paths;
  double bytes = 0;
  double used_at_s = 0;
  std::optional<std::string> largest_file;
  double largest_bytes = 0;

  std::string kind() const { return name.parent_path(); }
  bool is_scratch() const { return name.filename().string().starts_with(".headroom-"); }
};

// These hold measurements and unfinished work, which nothing can fetch or make again.
bool is_kept_kind(const std::string& kind) {
  return kind == "ceilings" || kind == "searches" || kind == "jobs";
}

// HEADROOM_CACHE_DIR may name a folder that holds the user's own files too. So an entry with no
// usage note counts only if it has a hash for a name, in a folder where Headroom puts such names.
bool is_headrooms(const StoredEntry& entry) {
  if (entry.is_scratch() || fs::exists(usage_note(entry.name))) return true;
  const std::string name = entry.name.filename();
  const std::string kind = entry.kind();
  const size_t dash = name.rfind('-');
  const auto is_hash = [](const std::string& text, size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
  };
  const std::string last = name.substr(dash + 1);
  if (kind == "environments") return dash != std::string::npos && is_hash(last, 12);
  if (kind == "jobs") return is_hash(name.substr(0, dash), 10) && is_hash(last, 8);
  if (kind == "builds") return dash != std::string::npos && is_hash(name.substr(0, dash), 16);
  if (kind == "logs") return is_hash(last, 24) || is_hash(last, 64);
  if (kind == "received")
    return (name == "files" || name == "trees") && fs::exists(cache_folder() / "received/trees");
  const Texts hashed = {"adapters", "ceilings",  "compiled", "digests", "downloads", "expectations",
                        "inputs",   "optimized", "partial",  "random",  "searches",  "unpacked"};
  return contains(hashed, kind) && (is_hash(name, 24) || is_hash(name, 64));
}

std::optional<double> modified_at_s(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return {};
  return static_cast<double>(status.st_mtim.tv_sec) +
         1e-9 * static_cast<double>(status.st_mtim.tv_nsec);
}

// It follows no link, and shares a file's size among its hard links.
void add_sizes(const fs::path& path, StoredEntry& entry) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return;
  const auto size = static_cast<double>(status.st_size);
  if (S_ISDIR(status.st_mode)) {
    throw_if_interrupted();
    for (const fs::path& child : entries_of(path)) add_sizes(child, entry);
    return;
  }
  entry.bytes += size / static_cast<double>(std::max<nlink_t>(status.st_nlink, 1));
  if (size <= entry.largest_bytes) return;
  entry.largest_bytes = size;
  if (path.parent_path().parent_path() != cache_folder()) entry.largest_file = path.filename();
}

// Returns the least recently used first. An entry of which only the note is left has no paths.
std::vector<StoredEntry> survey_cache() {
  std::map<fs::path, StoredEntry> found;
  for (const fs::path& kind : entries_of(cache_folder())) {
    if (kind.filename().string().starts_with('.')) continue;
    for (const fs::path& path : entries_of(kind)) {
      if (const auto name = cache_entry_of(path)) found[*name].paths.push_back(path);
    }
    for (const fs::path& note : entries_of(usage_note(kind.filename())))
      found.try_emplace(kind.filename() / note.filename());
  }
  std::vector<StoredEntry> entries;
  for (auto& [name, entry] : found) {
    entry.name = name;
    if (!is_headrooms(entry)) continue;
    entry.used_at_s = modified_at_s(usage_note(name)).value_or(0);
    for (const fs::path& path : entry.paths) {
      // A lock that is left alone is no entry worth listing.
      if (path.extension() != ".lock") add_sizes(path, entry);
      entry.used_at_s = std::max(entry.used_at_s, modified_at_s(path).value_or(0));
    }
    entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(entries, {}, &StoredEntry::used_at_s);
  return entries;
}

double unused_for_s(const StoredEntry& entry) {
  return static_cast<double>(std::time(nullptr)) - entry.used_at_s;
}

// Its lock is returned, unless the entry is in use. A file that is being replaced has a scratch
// folder for a moment, and no lock.
std::optional<EvictionLock> lock_if_unused(const StoredEntry& entry) {
  EvictionLock lock(entry.is_scratch() ? fs::path(scratch_entry) : entry.name);
  if (!lock || (entry.is_scratch() && unused_for_s(entry) < 600)) return {};
  return lock;
}

bool evict(const StoredEntry& entry) {
  const auto lock = lock_if_unused(entry);
  if (!lock) return false;
  for (const fs::path& path : entry.paths) {
    // It is renamed first, so that a removal that is cut short leaves no half that passes as whole.
    const fs::path doomed = (cache_folder() / entry.name).string() + ".evicted";
    std::error_code failed;
    fs::remove_all(doomed, failed);
    if (!failed && path != doomed) fs::rename(path, doomed, failed);
    if (!failed) fs::remove_all(doomed, failed);
    if (failed && failed != std::errc::no_such_file_or_directory)
      throw file_error("remove", path, failed.value());
  }
  fs::remove(usage_note(entry.name));
  return true;
}

double bytes_of(const std::vector<StoredEntry>& entries) {
  return sum_of(entries, &StoredEntry::bytes);
}

std::optional<double> limit_bytes() {
  constexpr double largest_default = 100e9;
  if (const std::optional<std::string> chosen = environment("HEADROOM_CACHE_LIMIT")) {
    if (lower(trim(*chosen)) == "none") return {};
    return parse_size_bytes(*chosen, "HEADROOM_CACHE_LIMIT");
  }
  fs::path folder = cache_folder();
  while (!fs::exists(folder)) folder = folder.parent_path();
  const auto disk_bytes = static_cast<double>(fs::space(folder).capacity);
  // Some network disks report no size.
  return disk_bytes > 0 ? std::min(disk_bytes / 4, largest_default) : largest_default;
}

CacheEntry describe_entry(const StoredEntry& entry) {
  const auto used_at = static_cast<std::time_t>(entry.used_at_s);
  std::tm utc{};
  return {entry.kind(), entry.name.filename(), entry.largest_file, entry.bytes / 1e6,
          fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", *gmtime_r(&used_at, &utc))};
}

CacheListing listing_of(const std::vector<StoredEntry>& entries) {
  CacheListing listing{.folder = cache_folder(), .size_mb = bytes_of(entries) / 1e6};
  if (const std::optional<double> limit = limit_bytes()) listing.limit_mb = *limit / 1e6;
  for (const StoredEntry& entry : entries) {
    if (entry.bytes > 0)
      listing.entries.emplace_back(describe_entry(entry)).in_use = !lock_if_unused(entry);
  }
  std::ranges::reverse(listing.entries);
  return listing;
}

}  // namespace

double parse_size_bytes(const std::string& text, std::string_view origin) {
  const std::map<std::string, double> units = {
      {"k", 1e3}, {"kb", 1e3}, {"kib", 0x1p10}, {"m", 1e6},  {"mb", 1e6},  {"mib", 0x1p20},
      {"g", 1e9}, {"gb", 1e9}, {"gib", 0x1p30}, {"t", 1e12}, {"tb", 1e12}, {"tib", 0x1p40}};
  const size_t digits = text.find_last_of("0123456789") + 1;
  const std::optional<double> value = parse_number(text.substr(0, digits));
  const auto* unit = find_value(units, lower(trim(text.substr(digits))));
  if (value == 0.0 && digits == text.size()) return 0;
  if (!(value >= 0.0) || unit == nullptr)
    throw InputError("{} takes a size with its unit, as in 20GB or 1.5GiB, not '{}'", origin, text);
  return *value * *unit;
}

void trim_cache(Progress& progress, const fs::path& added) {
  const std::optional<double> limit = limit_bytes();
  if (!limit) return;
  // A survey visits every file, so the next waits until this process has written enough to need it.
  static std::mutex mutex;
  static std::map<fs::path, double> room_by_cache;
  const std::scoped_lock lock(mutex);
  const auto [room, is_first] = room_by_cache.try_emplace(cache_folder(), 0);
  StoredEntry written;
  if (!added.empty()) add_sizes(added, written);
  room->second -= written.bytes;
  if (!is_first && room->second >= 0) return;

  const std::vector<StoredEntry> entries = survey_cache();
  double bytes = bytes_of(entries);
  const double bytes_before = bytes;
  for (const StoredEntry& entry : entries) {
    if (bytes <= *limit) break;
    try {
      if (!is_kept_kind(entry.kind()) && evict(entry)) bytes -= entry.bytes;
    } catch (const Error& error) {
      progress.note(fmt::format("The cache keeps {}: {}", entry.name.string(), error.what()));
    }
  }
  room->second = bytes <= *limit ? *limit - bytes : *limit / 20;
  if (bytes < bytes_before) {
    progress.note(fmt::format(
        "Evicted {:.1f} MB that the cache had not used for longest. Its limit is {:.1f} MB, which "
        "HEADROOM_CACHE_LIMIT changes.",
        (bytes_before - bytes) / 1e6, *limit / 1e6));
  }
}

CacheListing list_cache() { return listing_of(survey_cache()); }

CacheListing prune_cache(const PruneRequest& request) {
  // A mistake in the limit must show before anything is removed.
  limit_bytes();
  const std::vector<StoredEntry> entries = survey_cache();
  const auto is_called = [](const StoredEntry& entry, const std::string& name) {
    return name == entry.kind() || name == entry.kind() + "/" || name == entry.name.string();
  };
  for (const std::string& name : request.names) {
    if (none_of(entries, [&](const auto& entry) { return is_called(entry, name); }))
      throw InputError("the cache has no '{}'; `headroom cache` lists what it has", name);
  }
  double bytes = bytes_of(entries);
  std::vector<StoredEntry> left;
  std::vector<CacheEntry> removed;
  for (const StoredEntry& entry : entries) {
    const bool is_chosen =
        request.names.empty()
            ? !is_kept_kind(entry.kind())
            : any_of(request.names, [&](auto& name) { return is_called(entry, name); });
    const bool is_recent =
        request.unused_days && unused_for_s(entry) < 86400 * *request.unused_days;
    if (!is_chosen || is_recent || request.keep_bytes >= bytes || !evict(entry)) {
      left.push_back(entry);
    } else if (entry.bytes > 0) {
      bytes -= entry.bytes;
      removed.push_back(describe_entry(entry));
    }
  }
  CacheListing listing = listing_of(left);
  listing.removed = std::move(removed);
  return listing;
}

}  // namespace headroom
