// Reads a machine's state from its files, and changes nothing.
#pragma once

#include "hardware/platform/catalog.h"
#include "hardware/platform/nvpmodel.h"
#include "record/device_state.h"
#include "record/telemetry.h"

namespace headroom {

// `platform` is the machine's own, if the catalog has it.
DeviceState inspect(const SystemFiles& files, const Catalog& catalog,
                    const std::optional<PlatformInfo>& platform, const std::optional<GpuInfo>& gpu);

void inspect_software(const SystemFiles& files, const std::optional<GpuInfo>& gpu,
                      DeviceState& state);
void inspect_modes(const SystemFiles& files, const Catalog& catalog,
                   const std::optional<PlatformInfo>& platform, DeviceState& state);
// Returns the modes that a platform and an nvpmodel.conf know between them.
std::vector<ModeLimits> mode_limits(const NvpmodelConf& conf,
                                    const std::optional<PlatformInfo>& platform,
                                    Count cores_present);
std::optional<ModeLimits> fastest_of(const std::vector<ModeLimits>& modes);
// The caller must have run `inspect_modes` first on a Jetson.
void inspect_clocks(const SystemFiles& files, DeviceState& state);

// Adds what only NVML tells. It must be asked before this process has a context.
void add_gpu_reading(const TelemetrySample& reading, DeviceState& state);

// Returns a .tar.gz of what was read through the recording `files`, which `doctor --root` can read
// again. Nothing else is in it, and of that, not the lines that could name a board, a host or a
// person.
std::string make_snapshot(const SystemFiles& files);

}  // namespace headroom
