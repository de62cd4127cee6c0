// This installs pinned packages from conda-forge, on a machine that need not have conda.
#pragma once

#include <functional>

#include "base/tool.h"

namespace headroom {

// A lock has a line SUBDIR/FILE#sha256=HEX for each package, and micromamba's comes first.

// Returns why the lock's packages cannot be had from this machine, or nothing if they can.
std::optional<std::string> why_no_conda_forge(std::string_view lock);

// Makes `folder`, which must not exist. `run` starts micromamba, and throws if that fails. No
// download is kept.
void install_from_conda_forge(std::string_view lock, const fs::path& folder,
                              const std::function<void(const Command&)>& run, Progress& progress);

}  // namespace headroom
