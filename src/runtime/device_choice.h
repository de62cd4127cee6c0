// This decides which device a runtime block runs on.
#pragma once

#include "base/block.h"
#include "base/tensor.h"

namespace headroom {

inline constexpr const char* cpu_provider = "CPUExecutionProvider";
inline constexpr const char* cuda_provider = "CUDAExecutionProvider";
inline constexpr const char* tensorrt_provider = "TensorrtExecutionProvider";

// Picks the device, and makes the block's parameters agree with it. What the user `asked` for comes
// first, then what the parameters imply, then the `usual` device.
Device settle_device(Block& runtime, std::optional<Device> asked, Device usual, Texts& notes);

// Returns why Headroom cannot measure this block on any machine, if so.
std::optional<std::string> why_unmeasurable(const Block& runtime);

}  // namespace headroom
