#pragma once

#include "headroom/cuda_plugin.h"

namespace headroom::plugin {

HeadroomGpu describe_gpu(int index);
HeadroomStream create_stream(int index);
void destroy_stream(const HeadroomStream& stream);

}  // namespace headroom::plugin
