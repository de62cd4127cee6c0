#include "cuda/driver.h"

#include <cstdio>
#include <cstdlib>

#include "common/boundary.h"
#include "common/cuda_driver.h"

namespace headroom::plugin {
namespace {

CUdevice find_device(int index) {
  int count = 0;
  if (const CUresult started = CU_FUNCTION(cuInit)(0); started != CUDA_ERROR_NO_DEVICE) {
    check_cuda(started, "cuInit");
    CU(cuDeviceGetCount, &count);
  }
  if (index >= count) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw std::runtime_error(
        "CUDA sees " + std::to_string(count) + " device(s)" +
        (visible != nullptr ? std::string(" with CUDA_VISIBLE_DEVICES=") + visible : ""));
  }
  CUdevice device = 0;
  CU(cuDeviceGet, &device, index);
  return device;
}

// As NVML and nvidia-smi spell it.
std::string uuid_text(CUdevice device) {
  CUuuid uuid{};
  CU(cuDeviceGetUuid, &uuid, device);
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
    CU(cuMemcpyAsync, reinterpret_cast<CUdeviceptr>(target), reinterpret_cast<CUdeviceptr>(source),
       bytes, static_cast<CUstream>(handle));
  });
}

int synchronize(void* handle, HeadroomError* error) {
  return guarded(error, [&] { CU(cuStreamSynchronize, static_cast<CUstream>(handle)); });
}

}  // namespace

HeadroomGpu describe_gpu(int index) {
  const CUdevice device = find_device(index);
  HeadroomGpu gpu{};
  size_t memory = 0;
  CU(cuDeviceGetName, gpu.name, sizeof gpu.name, device);
  CU(cuDeviceGetPCIBusId, gpu.pci_bus_id, sizeof gpu.pci_bus_id, device);
  CU(cuDeviceTotalMem, &memory, device);
  CU(cuDriverGetVersion, &gpu.cuda_version);
  std::snprintf(gpu.uuid, sizeof gpu.uuid, "%s", uuid_text(device).c_str());
  gpu.memory_bytes = memory;
  gpu.compute_major = device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  gpu.compute_minor = device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  gpu.sm_count = device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  gpu.integrated = device_attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
  return gpu;
}

CUcontext primary_context(int index) {
  thread_local std::map<int, CUcontext> retained;
  if (!retained.contains(index)) {
    CUcontext context = nullptr;
    CU(cuDevicePrimaryCtxRetain, &context, find_device(index));
    retained[index] = context;
  }
  return retained[index];
}

HeadroomStream create_stream(int index, int priority) {
  CU(cuCtxSetCurrent, primary_context(index));
  CUstream stream = nullptr;
  if (priority == 0) {
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  } else {
    // CUDA counts downwards, and keeps the number within the device's range.
    CU(cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, -priority);
  }
  return {index, stream, copy, synchronize};
}

void destroy_stream(const HeadroomStream& stream) {
  CU_FUNCTION(cuStreamDestroy)(static_cast<CUstream>(stream.handle));
}

ThreadEvents::~ThreadEvents() {
  for (const auto& [device, event] : by_device_) {
    if (event != nullptr) CU_FUNCTION(cuEventDestroy)(event);
  }
}

CUevent ThreadEvents::on(int device) {
  CUevent& event = by_device_[device];
  if (event == nullptr) CU(cuEventCreate, &event, flags_);
  return event;
}

}  // namespace headroom::plugin
