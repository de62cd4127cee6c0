// The CUDA driver API, loaded at run time. It is the one part of CUDA that every version shares, so
// a plug-in that keeps to it can sit beside a runtime built for CUDA 12 or 13.
#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string>

#include "common/library.h"

namespace headroom::plugin {

inline const Library& driver_library() {
  static const Library library("libcuda.so.1", "no NVIDIA driver answers");
  return library;
}

}  // namespace headroom::plugin

// The function, looked up once.
#define CU_FUNCTION(name)                                                                  \
  ([] {                                                                                    \
    static auto* const function = HEADROOM_NEED(headroom::plugin::driver_library(), name); \
    return function;                                                                       \
  }())

// Calls it, and throws if it fails.
#define CU(name, ...) headroom::plugin::check_cuda(CU_FUNCTION(name)(__VA_ARGS__), #name)

namespace headroom::plugin {

inline std::string cuda_error_text(CUresult result) {
  const char* text = nullptr;
  CU_FUNCTION(cuGetErrorString)(result, &text);
  return text != nullptr ? text : "error " + std::to_string(result);
}

inline void check_cuda(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(std::string(call) + " failed: " + cuda_error_text(result));
}

inline int device_attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  CU(cuDeviceGetAttribute, &value, which, device);
  return value;
}

}  // namespace headroom::plugin
