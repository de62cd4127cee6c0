// This installs NVIDIA's and Microsoft's GPU runtimes from PyPI. Only their native libraries are
// used.
#pragma once

#include "base/progress.h"
#include "hardware/software/search.h"
#include "record/context.h"

namespace headroom {

// Returns the name of the list in python/libraries that has `library` for this GPU's driver.
std::string wheels_for(const std::string& library, const GpuInfo& gpu);
bool has_wheels(const std::string& name);

// Returns that name for a runtime. It throws MissingSoftware if the runtime does not serve this
// machine, or there is no Python to install it with.
std::string choose_wheels(const std::string& runtime, const SoftwareSearch& search,
                          const std::optional<GpuInfo>& gpu);

// Installs that list if it is not there yet, and returns the folder that holds its packages.
fs::path provide_wheels(const std::string& name, Progress& progress);

}  // namespace headroom
