// A Jetson's decoder and cameras give frames in NVMM, which CUDA reaches as an EGL image. This
// follows NVIDIA's documentation, and has not run on a Jetson.
#pragma once

#include "headroom/cuda_queue_plugin.h"

namespace headroom::plugin {

void copy_nvmm(const HeadroomStream& stream, const void* surface, void* planes,
               HeadroomNv12& picture);

}  // namespace headroom::plugin
