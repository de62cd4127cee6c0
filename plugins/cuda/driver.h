#pragma once

#include "headroom/cuda_plugin.h"

namespace headroom::plugin {

HeadroomGpu describe_gpu(int index);
HeadroomStream create_stream(int index, int priority = 0);
void destroy_stream(const HeadroomStream& stream);

}  // namespace headroom::plugin
