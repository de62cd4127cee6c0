#pragma once

#include "base/cuda.h"
#include "base/tensor.h"

namespace headroom {

// While one lives, this thread works on the device. Another thread's capture of a CUDA graph
// forbids it nothing, and it gets its own context back afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(Device device) : is_gpu_(device.is_cuda()) {
    if (is_gpu_) call_plugin(cuda_guest_api().enter, device.index, &saved_);
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (is_gpu_) cuda_guest_api().leave(saved_);
  }

 private:
  bool is_gpu_;
  int32_t saved_ = 0;
};

}  // namespace headroom
