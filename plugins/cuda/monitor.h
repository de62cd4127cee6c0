#pragma once

#include <nvml.h>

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

 private:
  double power_w() const;
  int64_t process_count() const;

  Library nvml_{"libnvidia-ml.so.1", "NVML is not installed"};
  nvmlDevice_t device_ = nullptr;
};

}  // namespace headroom::plugin
