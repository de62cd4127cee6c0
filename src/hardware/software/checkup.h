// `doctor` learns of a machine's software by the checks that the other commands make.
#pragma once

#include "hardware/platform/system_files.h"
#include "record/context.h"
#include "record/device_state.h"

namespace headroom {

// Adds the versions of the tools, the state of each plug-in, and every piece that is missing or
// does not fit. `gpu` is the one that the driver has described, if it has.
void check_software(const SystemFiles& files, const std::optional<GpuInfo>& gpu,
                    DeviceState& state);

}  // namespace headroom
