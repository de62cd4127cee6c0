#pragma once

#include "base/error.h"
#include "base/plugin.h"
#include "headroom/cuda_frames_plugin.h"
#include "headroom/cuda_plugin.h"

namespace headroom {

inline const HeadroomCudaApi& cuda_api() {
  return *static_cast<const HeadroomCudaApi*>(
      load_plugin("cuda", "headroom_cuda_plugin", HEADROOM_CUDA_ABI));
}

inline const HeadroomCudaFramesApi& cuda_frames_api() {
  static const auto& table = *static_cast<const HeadroomCudaFramesApi*>(
      load_plugin("cuda", "headroom_cuda_frames_plugin", HEADROOM_CUDA_FRAMES_ABI));
  return table;
}

}  // namespace headroom
