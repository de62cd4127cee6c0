// Keeps the cache within its size limit, and removes what the user asks for. Neither ever removes
// an entry that a running Headroom uses, nor a file that Headroom did not make.
#pragma once

#include "base/files.h"
#include "base/progress.h"
#include "base/resource/cache_listing.h"
#include "base/text.h"

namespace headroom {

// Reads a size such as "20GB" or "1.5 GiB". `origin` names it in errors.
double parse_size_bytes(const std::string& text, std::string_view origin);

// Evicts the least recently used entries until the cache is within its limit. `added` is what has
// just been written, if anything.
void trim_cache(Progress& progress, const fs::path& added = {});

struct PruneRequest {
  // Kinds, or entries as KIND/NAME. With none, it takes all that can be fetched or made again.
  Texts names;
  // It stops once the cache is this small.
  std::optional<double> keep_bytes;
  // It takes only entries that have not been used for this long.
  std::optional<double> unused_days;
};

CacheListing list_cache();
CacheListing prune_cache(const PruneRequest& request);

}  // namespace headroom
