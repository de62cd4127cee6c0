// The library works on threads and GPUs that belong to someone else's program.
#pragma once

#include "base/cuda.h"
#include "base/tensor.h"
#include "headroom/cuda_guest_plugin.h"

namespace headroom::api {

inline const HeadroomCudaGuestApi& cuda_guest_api() {
  static const auto& table = *static_cast<const HeadroomCudaGuestApi*>(
      load_plugin("cuda", "headroom_cuda_guest_plugin", HEADROOM_CUDA_GUEST_ABI));
  return table;
}

// While one lives, this thread works on the device. The program then has its own context back.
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

}  // namespace headroom::api
