#pragma once

#include "base/tensor.h"
#include "headroom/cuda_plugin.h"
#include "record/context.h"

namespace headroom {

// Fails, saying why, if there is no such GPU.
HeadroomGpu find_gpu(Device device);
GpuInfo gpu_info(const HeadroomGpu& gpu);
std::optional<GpuInfo> gpu_if_present(int index = 0);

}  // namespace headroom
