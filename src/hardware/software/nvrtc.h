// NVRTC compiles the kernels that work before and after a model's graphs. A machine that takes
// TensorRT-RTX from PyPI may have only a driver, so it takes NVRTC from there too.
#pragma once

#include "base/parameters.h"
#include "base/progress.h"
#include "hardware/software/search.h"
#include "record/context.h"

namespace headroom {

// Returns whether the machine has an NVRTC of its own, from a CUDA that the driver serves.
bool has_system_nvrtc(const SoftwareSearch& search, const std::optional<GpuInfo>& gpu);

// Installs NVRTC's wheel if the runtime of this plug-in needs it here. A failure is only noted,
// since the CPU can do the kernels' work.
void provide_nvrtc(const std::string& plugin, const Parameters& runtime, Progress& progress);

// Returns the folder with the wheel's libraries, if it has been installed.
std::optional<fs::path> find_nvrtc_wheel(const std::optional<GpuInfo>& gpu);

}  // namespace headroom
