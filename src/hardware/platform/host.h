// These functions tell what this machine is.
#pragma once

#include "hardware/platform/catalog.h"
#include "hardware/platform/nvpmodel.h"

namespace headroom {

bool is_tegra(const SystemFiles& files);
// Returns a Jetson module's number, such as "p3701-0005".
Text module_number(const SystemFiles& files);
std::string host_name(const SystemFiles& files);
Text l4t_version(const SystemFiles& files);
std::vector<int> usable_cpus();
// Returns all of a Record's context that the files tell.
Context describe_host(const SystemFiles& files);
// Counts only the cores that this process may use.
int physical_core_count(const SystemFiles& files);

bool is_host(const PlatformDefinition& definition, const SystemFiles& files,
             const std::optional<GpuInfo>& gpu);
// This is also true of a user's definition that names no hardware, unless its GPU differs.
bool could_be_host(const PlatformDefinition& definition, const SystemFiles& files,
                   const std::optional<GpuInfo>& gpu);
// Returns null if the catalog does not have this machine. The user's definitions come before the
// built-in ones.
const PlatformDefinition* detect_platform(const Catalog& catalog, const SystemFiles& files,
                                          const std::optional<GpuInfo>& gpu);

// Replaces a platform's modes with those of an nvpmodel.conf, keeping what is known of each.
void adopt_modes(const NvpmodelConf& conf, PlatformInfo& info);

// Returns the host's definition with the modes of its own nvpmodel.conf, in the mode that it is in
// now.
PlatformInfo host_platform(PlatformDefinition definition, const SystemFiles& files,
                           const std::optional<GpuInfo>& gpu);

// Returns the platform to record for a measurement, if it is known. Refuses a machine that is not
// the one that the `platform` block names, or is not in its mode.
std::optional<PlatformInfo> confirm_platform(const Parameters& wanted, const Catalog& catalog,
                                             const SystemFiles& files,
                                             const std::optional<GpuInfo>& gpu);

}  // namespace headroom
