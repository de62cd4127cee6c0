#pragma once

#include "base/resource/cache_listing.h"

namespace headroom {

// Returns what `headroom cache` prints.
std::string cache_text(const CacheListing& cache, bool was_pruned);

}  // namespace headroom
