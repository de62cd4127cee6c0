#pragma once

#include "core/error.h"
#include "core/plugin.h"
#include "headroom/cuda_plugin.h"

namespace headroom {

inline const HeadroomCudaApi& cuda_api() {
  return *static_cast<const HeadroomCudaApi*>(
      load_plugin("cuda", "headroom_cuda_plugin", HEADROOM_CUDA_ABI));
}

}  // namespace headroom
