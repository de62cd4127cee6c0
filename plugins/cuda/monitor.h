#pragma once

#include <nvml.h>

#include <optional>
#include <vector>

#include "common/library.h"
#include "headroom/cuda_plugin.h"

namespace headroom::plugin {

// One GPU's sensors, through NVML. Any of them may be missing: on Jetson most are.
class Monitor {
 public:
  explicit Monitor(const HeadroomGpu& gpu);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  HeadroomGpuReading read() const;
  // Returns NaN if NVML does not tell. The process must have a context on the GPU.
  double own_memory_bytes() const;

 private:
  double power_w() const;
  std::optional<std::vector<nvmlProcessInfo_t>> processes() const;

  Library nvml_{"libnvidia-ml.so.1", "NVML is not installed"};
  nvmlDevice_t device_ = nullptr;
};

}  // namespace headroom::plugin
