// Turns the ONNXRuntime block's parameters into session options.
#pragma once

#include "common/runtime_table.h"
#include "onnxruntime/api.h"

namespace headroom::plugin {

inline constexpr const char* cpu_provider = "CPUExecutionProvider";
inline constexpr const char* cuda_provider = "CUDAExecutionProvider";
inline constexpr const char* tensorrt_provider = "TensorrtExecutionProvider";

struct Configuration {
  Ort::SessionOptions options;
  Json providers = Json::object();  // The options that each GPU provider was given.
};

Configuration configure(const Json& request, const HeadroomStream* stream, bool cuda_graph);

}  // namespace headroom::plugin
