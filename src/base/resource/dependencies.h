// Only running a Python model tells which files it reads, so they cannot be part of a cache key.
// They are noted beside the entry instead, which holds for as long as they do not change.
#pragma once

#include "base/files.h"
#include "base/text.h"

namespace headroom {

void save_dependencies(const fs::path& note, const fs::path& model, const Texts& files);
bool dependencies_hold(const fs::path& note, const fs::path& model);

}  // namespace headroom
