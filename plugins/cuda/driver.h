// The CUDA driver API. It is the one part of CUDA that every version shares, so this plug-in can
// sit in a process beside a runtime built for CUDA 12 or 13.
#pragma once

#include <cuda.h>

#include "common/library.h"
#include "headroom/cuda_plugin.h"

namespace headroom::plugin {

HeadroomGpu describe_gpu(int index);
HeadroomStream create_stream(int index);
void destroy_stream(const HeadroomStream& stream);

}  // namespace headroom::plugin
