#include "hardware/platform/gpu.h"

#include "base/cuda.h"

namespace headroom {

HeadroomGpu find_gpu(Device device) {
  HeadroomGpu gpu{};
  try {
    call_plugin(cuda_api().describe_gpu, device.index, &gpu);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("cannot use {}: {}", to_string(device), error.what()));
  }
  return gpu;
}

GpuInfo gpu_info(const HeadroomGpu& gpu) {
  return {
      .name = gpu.name,
      .compute_capability = fmt::format("{}.{}", gpu.compute_major, gpu.compute_minor),
      .sm_count = gpu.sm_count,
      .memory_mb = static_cast<double>(gpu.memory_bytes) / 1e6,
      .integrated = gpu.integrated != 0,
      .cuda_version = fmt::format("{}.{}", gpu.cuda_version / 1000, gpu.cuda_version % 1000 / 10)};
}

std::optional<GpuInfo> gpu_if_present(int index) {
  try {
    return gpu_info(find_gpu({Device::Kind::cuda, index}));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace headroom
