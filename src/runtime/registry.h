#pragma once

#include "core/block.h"
#include "core/tensor.h"

namespace headroom {

inline constexpr const char* onnx_format = "ONNX";

struct RuntimeType : BlockType {
  std::string plugin;
  std::string format;
  std::vector<std::string> extensions;
};

const Registry<RuntimeType>& runtime_types();

// By the file's extension; null if no runtime claims it.
const RuntimeType* runtime_for(const std::string& file_name);

// Picks the device, and makes the block's parameters agree with it. What the user `asked` for comes
// first, then what the parameters imply, then the `platform`'s kind of device.
Device settle_device(Block& runtime, std::optional<Device> asked, Device platform,
                     std::vector<std::string>& notes);

}  // namespace headroom
