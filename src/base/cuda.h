#pragma once

#include "base/error.h"
#include "base/plugin.h"
#include "headroom/cuda_guest_plugin.h"
#include "headroom/cuda_plugin.h"
#include "headroom/cuda_queue_plugin.h"

namespace headroom {

inline const HeadroomCudaApi& cuda_api() {
  return *static_cast<const HeadroomCudaApi*>(
      load_plugin("cuda", "headroom_cuda_plugin", HEADROOM_CUDA_ABI));
}

inline const HeadroomCudaQueueApi& cuda_queue_api() {
  static const auto& table = *static_cast<const HeadroomCudaQueueApi*>(
      load_plugin("cuda", "headroom_cuda_queue_plugin", HEADROOM_CUDA_QUEUE_ABI));
  return table;
}

inline const HeadroomCudaGuestApi& cuda_guest_api() {
  static const auto& table = *static_cast<const HeadroomCudaGuestApi*>(
      load_plugin("cuda", "headroom_cuda_guest_plugin", HEADROOM_CUDA_GUEST_ABI));
  return table;
}

}  // namespace headroom
