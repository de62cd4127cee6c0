// What Headroom's cache holds, as `headroom cache` lists it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace headroom {

// The cache is used and evicted an entry at a time. An entry is the file or folder KIND/NAME.
struct CacheEntry {
  std::string kind;
  std::string name;
  // The name of its largest file, which tells more than a hash does.
  std::optional<std::string> content;
  double size_mb = 0;
  std::string last_used_at;
  bool in_use = false;
};

struct CacheListing {
  std::string folder;
  // It is empty if the user has switched eviction off.
  std::optional<double> limit_mb;
  double size_mb = 0;
  // The one that was used last comes first.
  std::vector<CacheEntry> entries;
  std::vector<CacheEntry> removed;
};

}  // namespace headroom
