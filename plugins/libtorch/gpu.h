// The part that needs a CUDA build of LibTorch. gpu_cuda.cpp or gpu_absent.cpp implements it.
#pragma once

#include <c10/core/Stream.h>

#include <functional>

#include "headroom/plugin.h"

namespace headroom::plugin {

c10::Stream adopt_stream(const HeadroomStream& stream);

// Records the GPU work that `work` enqueues on the current stream, and returns what replays it.
std::function<void()> capture_graph(const std::function<void()>& work);

}  // namespace headroom::plugin
