// This table has memory, events, and the kernels that work before and after a model's graphs.
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "common/boundary.h"
#include "common/compiler.h"
#include "common/cuda_driver.h"
#include "cuda/driver.h"
#include "cuda/nvmm.h"
#include "headroom/cuda_queue_plugin.h"
#include "kernel_source.h"

namespace headroom::plugin {
namespace {

constexpr int oldest_toolkit = 12;

// That of the CUDA which a runtime has loaded, since two major versions must not meet in a process.
Library find_nvrtc(const std::filesystem::path& last_folder) {
  int driver = 0;
  CU(cuDriverGetVersion, &driver);
  int newest = driver / 1000;
  int oldest = oldest_toolkit;
  for (int major = newest; major >= oldest; --major) {
    if (dlopen(("libcudart.so." + std::to_string(major)).c_str(), RTLD_NOW | RTLD_NOLOAD) !=
        nullptr)
      newest = oldest = major;
  }
  const std::array<std::filesystem::path, 3> folders = {"", "/usr/local/cuda/lib64", last_folder};
  for (int major = newest; major >= oldest; --major) {
    for (const std::filesystem::path& folder : folders) {
      const std::string file = folder / ("libnvrtc.so." + std::to_string(major));
      if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) return {file, ""};
    }
  }
  throw std::runtime_error("libnvrtc.so." + std::to_string(newest) + " is not on the library path");
}

using Kernels = std::map<std::string_view, CUfunction>;

int compile_kernels(const HeadroomStream* stream, const char* nvrtc_folder, const char* file,
                    HeadroomError* error) {
  return guarded(error, [&] {
    CUdevice device = 0;
    CU(cuDeviceGet, &device, stream->device);
    const int capability =
        10 * device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    const std::string code =
        Compiler(find_nvrtc(nvrtc_folder)).compile(pipeline_kernels_source, capability);
    if (!(std::ofstream(file, std::ios::binary) << code << std::flush))
      throw std::runtime_error(std::string("cannot write ") + file);
  });
}

// Only the first call for a device needs the file.
const Kernels& kernels_for(const HeadroomStream& stream, const char* file = nullptr) {
  static std::mutex mutex;
  static std::map<int, Kernels> by_device;
  const std::scoped_lock lock(mutex);
  if (file == nullptr || by_device.contains(stream.device)) return by_device.at(stream.device);
  CUmodule module = nullptr;
  CU(cuModuleLoad, &module, file);
  Kernels kernels;
#define HEADROOM_NAME(name, Arguments) #name,
  for (const char* name : {HEADROOM_KERNELS(HEADROOM_NAME)})
    CU(cuModuleGetFunction, &kernels[name], module, name);
#undef HEADROOM_NAME
  return by_device[stream.device] = std::move(kernels);
}

CUstream native(const HeadroomStream* stream) { return static_cast<CUstream>(stream->handle); }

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

int clear_memory(const HeadroomStream* stream, void* memory, size_t bytes, HeadroomError* error) {
  return guarded(error, [&] {
    CU(cuMemsetD8Async, reinterpret_cast<CUdeviceptr>(memory), 0, bytes, native(stream));
  });
}

int launch(const HeadroomStream* stream, const char* kernel, HeadroomGrid grid,
           const void* arguments, HeadroomError* error) {
  return guarded(error, [&] {
    void* only = const_cast<void*>(arguments);
    CU(cuLaunchKernel, kernels_for(*stream).at(kernel), grid.columns, grid.rows, 1, grid.threads, 1,
       1, 0, native(stream), &only, nullptr);
  });
}

int is_idle(const HeadroomStream* stream, int32_t* answer, HeadroomError* error) {
  return guarded(error, [&] {
    const CUresult result = CU_FUNCTION(cuStreamQuery)(native(stream));
    *answer = result == CUDA_SUCCESS ? 1 : 0;
    if (result != CUDA_ERROR_NOT_READY) check_cuda(result, "cuStreamQuery");
  });
}

int sleep_until_idle(const HeadroomStream* stream, HeadroomError* error) {
  return guarded(error, [&] {
    thread_local ThreadEvents events(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    CUevent done = events.on(stream->device);
    CU(cuEventRecord, done, native(stream));
    CU(cuEventSynchronize, done);
  });
}

int record_event(const HeadroomStream* stream, void** event, HeadroomError* error) {
  return guarded(error, [&] {
    if (*event == nullptr) CU(cuEventCreate, reinterpret_cast<CUevent*>(event), CU_EVENT_DEFAULT);
    CU(cuEventRecord, static_cast<CUevent>(*event), native(stream));
  });
}

int elapsed_ms(void* first, void* second, float* answer, HeadroomError* error) {
  return guarded(error, [&] {
    // The headers of CUDA 13 rename this to a function that older drivers lack.
    static auto* const elapsed =
        driver_library().need<CUresult(float*, void*, void*)>("cuEventElapsedTime");
    check_cuda(elapsed(answer, first, second), "cuEventElapsedTime");
  });
}

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomCudaQueueApi* headroom_cuda_queue_plugin() {
  using namespace headroom::plugin;
  static const HeadroomCudaQueueApi table = {
      HEADROOM_CUDA_QUEUE_ABI,
      [](int32_t device, int32_t priority, HeadroomStream* stream, HeadroomError* error) {
        return guarded(error, [&] { *stream = create_stream(device, priority); });
      },
      allocate_memory,
      release_memory,
      clear_memory,
      compile_kernels,
      [](const HeadroomStream* stream, const char* file, HeadroomError* error) {
        return guarded(error, [&] { kernels_for(*stream, file); });
      },
      launch,
      is_idle,
      sleep_until_idle,
      record_event,
      elapsed_ms,
      [](void* event) { CU_FUNCTION(cuEventDestroy)(static_cast<CUevent>(event)); },
      [](const HeadroomStream* stream, const void* surface, void* planes, HeadroomNv12* picture,
         HeadroomError* error) {
        return guarded(error, [&] { copy_nvmm(*stream, surface, planes, *picture); });
      },
  };
  return &table;
}
