// The table for flows: memory, and kernels that turn frames into inputs and outputs into floats.
#include <map>
#include <mutex>

#include "common/boundary.h"
#include "common/compiler.h"
#include "common/cuda_driver.h"
#include "cuda/driver.h"
#include "frame_kernels.h"
#include "headroom/cuda_frames_plugin.h"

namespace headroom::plugin {
namespace {

constexpr int oldest_toolkit = 12;

// That of the CUDA which a runtime has loaded, since two major versions must not meet in a process.
Library find_nvrtc() {
  int driver = 0;
  CU(cuDriverGetVersion, &driver);
  int newest = driver / 1000;
  int oldest = oldest_toolkit;
  for (int major = newest; major >= oldest; --major) {
    if (dlopen(("libcudart.so." + std::to_string(major)).c_str(), RTLD_NOW | RTLD_NOLOAD) !=
        nullptr)
      newest = oldest = major;
  }
  for (int major = newest; major >= oldest; --major) {
    for (const std::string folder : {"", "/usr/local/cuda/lib64/"}) {
      const std::string file = folder + "libnvrtc.so." + std::to_string(major);
      if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) return {file, ""};
    }
  }
  throw std::runtime_error("libnvrtc.so." + std::to_string(newest) + " is not on the library path");
}

struct FrameKernels {
  CUfunction resample = nullptr;
  CUfunction gather = nullptr;
};

FrameKernels compile_frame_kernels(int index) {
  CUdevice device = 0;
  CU(cuDeviceGet, &device, index);
  const int capability =
      10 * device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
      device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const std::string code = Compiler(find_nvrtc()).compile(frame_kernels_source, capability);
  CUmodule module = nullptr;
  CU(cuModuleLoadData, &module, code.c_str());
  FrameKernels kernels;
  CU(cuModuleGetFunction, &kernels.resample, module, "resample");
  CU(cuModuleGetFunction, &kernels.gather, module, "gather");
  return kernels;
}

FrameKernels kernels_for(const HeadroomStream& stream) {
  static std::mutex mutex;
  static std::map<int, FrameKernels> by_device;
  const std::scoped_lock lock(mutex);
  if (!by_device.contains(stream.device))
    by_device.emplace(stream.device, compile_frame_kernels(stream.device));
  return by_device.at(stream.device);
}

// With a thread for each of `count` elements.
void launch(CUfunction kernel, const HeadroomStream& stream, unsigned count, const void* work) {
  constexpr unsigned block = 256;
  void* argument = const_cast<void*>(work);
  if (count > 0) {
    CU(cuLaunchKernel, kernel, (count + block - 1) / block, 1, 1, block, 1, 1, 0,
       static_cast<CUstream>(stream.handle), &argument, nullptr);
  }
}

int allocate_memory(size_t bytes, int32_t on_host, void** memory, HeadroomError* error) {
  return guarded(error, [&] {
    if (on_host != 0) {
      CU(cuMemAllocHost, memory, bytes);
    } else {
      CU(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(memory), bytes);
    }
  });
}

void release_memory(void* memory, int32_t on_host) {
  if (on_host != 0) {
    CU_FUNCTION(cuMemFreeHost)(memory);
  } else {
    CU_FUNCTION(cuMemFree)(reinterpret_cast<CUdeviceptr>(memory));
  }
}

int sleep_until_done(const HeadroomStream* stream, HeadroomError* error) {
  return guarded(error, [&] {
    thread_local CUevent done = nullptr;
    if (done == nullptr) CU(cuEventCreate, &done, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    CU(cuEventRecord, done, static_cast<CUstream>(stream->handle));
    CU(cuEventSynchronize, done);
  });
}

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomCudaFramesApi* headroom_cuda_frames_plugin() {
  using namespace headroom::plugin;
  static const HeadroomCudaFramesApi table = {
      HEADROOM_CUDA_FRAMES_ABI,
      [](int32_t device, int32_t priority, HeadroomStream* stream, HeadroomError* error) {
        return guarded(error, [&] { *stream = create_stream(device, priority); });
      },
      allocate_memory,
      release_memory,
      [](const HeadroomStream* stream, HeadroomError* error) {
        return guarded(error, [&] { kernels_for(*stream); });
      },
      [](const HeadroomStream* stream, const HeadroomResampling* work, HeadroomError* error) {
        return guarded(error, [&] {
          launch(kernels_for(*stream).resample, *stream, work->columns.length * work->rows.length,
                 work);
        });
      },
      [](const HeadroomStream* stream, const HeadroomGathering* work, HeadroomError* error) {
        return guarded(error,
                       [&] { launch(kernels_for(*stream).gather, *stream, work->count, work); });
      },
      sleep_until_done,
  };
  return &table;
}
