#include "cuda/driver.h"

#include <cstdio>
#include <cstdlib>
#include <string>

#include "common/boundary.h"

namespace headroom::plugin {
namespace {

struct Driver {
  Library library{"libcuda.so.1", "no NVIDIA driver answers"};
  decltype(cuInit)* init = HEADROOM_NEED(library, cuInit);
  decltype(cuGetErrorString)* error_text = HEADROOM_NEED(library, cuGetErrorString);
  decltype(cuDriverGetVersion)* version = HEADROOM_NEED(library, cuDriverGetVersion);
  decltype(cuDeviceGetCount)* device_count = HEADROOM_NEED(library, cuDeviceGetCount);
  decltype(cuDeviceGet)* device = HEADROOM_NEED(library, cuDeviceGet);
  decltype(cuDeviceGetName)* name = HEADROOM_NEED(library, cuDeviceGetName);
  decltype(cuDeviceGetUuid)* uuid = HEADROOM_NEED(library, cuDeviceGetUuid);
  decltype(cuDeviceGetPCIBusId)* bus_id = HEADROOM_NEED(library, cuDeviceGetPCIBusId);
  decltype(cuDeviceGetAttribute)* attribute = HEADROOM_NEED(library, cuDeviceGetAttribute);
  decltype(cuDeviceTotalMem)* total_memory = HEADROOM_NEED(library, cuDeviceTotalMem);
  decltype(cuDevicePrimaryCtxRetain)* retain = HEADROOM_NEED(library, cuDevicePrimaryCtxRetain);
  decltype(cuCtxSetCurrent)* set_context = HEADROOM_NEED(library, cuCtxSetCurrent);
  decltype(cuStreamCreate)* create_stream = HEADROOM_NEED(library, cuStreamCreate);
  decltype(cuStreamDestroy)* destroy_stream = HEADROOM_NEED(library, cuStreamDestroy);
  decltype(cuStreamSynchronize)* synchronize = HEADROOM_NEED(library, cuStreamSynchronize);
  decltype(cuMemcpyAsync)* copy = HEADROOM_NEED(library, cuMemcpyAsync);
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

void check(CUresult result, const char* doing) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  driver().error_text(result, &text);
  throw std::runtime_error(std::string("CUDA failed to ") + doing + ": " +
                           (text != nullptr ? text : "error " + std::to_string(result)));
}

CUdevice find_device(int index) {
  int count = 0;
  if (const CUresult started = driver().init(0); started != CUDA_ERROR_NO_DEVICE) {
    check(started, "start");
    check(driver().device_count(&count), "count devices");
  }
  if (index >= count) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw std::runtime_error(
        "CUDA sees " + std::to_string(count) + " device(s)" +
        (visible != nullptr ? std::string(" with CUDA_VISIBLE_DEVICES=") + visible : ""));
  }
  CUdevice device = 0;
  check(driver().device(&device, index), "open the device");
  return device;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().attribute(&value, which, device), "describe the device");
  return value;
}

// As NVML and nvidia-smi spell it.
std::string uuid_text(CUdevice device) {
  CUuuid uuid{};
  check(driver().uuid(&uuid, device), "describe the device");
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {digits[byte / 16], digits[byte % 16]};
  }
  return text;
}

int copy(void* handle, void* target, const void* source, size_t bytes, HeadroomError* error) {
  return guarded(error, [&] {
    if (bytes == 0) return;
    check(
        driver().copy(reinterpret_cast<CUdeviceptr>(target), reinterpret_cast<CUdeviceptr>(source),
                      bytes, static_cast<CUstream>(handle)),
        "copy");
  });
}

int synchronize(void* handle, HeadroomError* error) {
  return guarded(error, [&] {
    check(driver().synchronize(static_cast<CUstream>(handle)), "finish the stream's work");
  });
}

}  // namespace

HeadroomGpu describe_gpu(int index) {
  const CUdevice device = find_device(index);
  HeadroomGpu gpu{};
  size_t memory = 0;
  check(driver().name(gpu.name, sizeof gpu.name, device), "name the device");
  check(driver().bus_id(gpu.pci_bus_id, sizeof gpu.pci_bus_id, device), "locate the device");
  check(driver().total_memory(&memory, device), "size the device's memory");
  check(driver().version(&gpu.cuda_version), "give its version");
  std::snprintf(gpu.uuid, sizeof gpu.uuid, "%s", uuid_text(device).c_str());
  gpu.memory_bytes = memory;
  gpu.compute_major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  gpu.compute_minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  gpu.sm_count = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  gpu.integrated = attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
  return gpu;
}

HeadroomStream create_stream(int index) {
  // The context is kept to the end of the process, since runtimes cache memory in it.
  CUcontext context = nullptr;
  const CUdevice device = find_device(index);
  check(driver().retain(&context, device), "make a context");
  check(driver().set_context(context), "enter the context");
  CUstream stream = nullptr;
  check(driver().create_stream(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
  return {index, stream, copy, synchronize};
}

void destroy_stream(const HeadroomStream& stream) {
  driver().destroy_stream(static_cast<CUstream>(stream.handle));
}

}  // namespace headroom::plugin
