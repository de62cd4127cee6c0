// Stands in for libcuda and NVML, with two GPUs that NVML counts in the other order. GPU n draws
// 100 x (n + 1) watts. STAND_IN_LOAD, STAND_IN_PROCESSES and STAND_IN_THROTTLE set what NVML
// reports.
#include <cuda.h>
#include <nvml.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

struct nvmlDevice_st {  // NOLINT(readability-identifier-naming)
  unsigned number;
};

namespace {

nvmlDevice_st devices[] = {{0}, {1}};

int setting(const char* name, int usual) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : usual;
}

template <typename T, typename Value>
CUresult give(T* target, Value value) {
  *target = value;
  return CUDA_SUCCESS;
}

template <typename T, typename Value>
nvmlReturn_t report(T* target, Value value) {
  *target = value;
  return NVML_SUCCESS;
}

unsigned watts(nvmlDevice_t device) { return 100 * (device->number + 1); }

}  // namespace

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  return give(text, "stand-in error");
}
CUresult cuDriverGetVersion(int* version) { return give(version, 12020); }
CUresult cuDeviceGetCount(int* count) {
  return give(count, setting("CUDA_VISIBLE_DEVICES", -1) < 0 ? 2 : 1);
}
CUresult cuDeviceGet(CUdevice* device, int index) {
  return give(device, setting("CUDA_VISIBLE_DEVICES", index));
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  return give(bytes, size_t{8} << 30U);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  return give(context, nullptr);
}
CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) { return give(stream, nullptr); }
CUresult cuStreamDestroy(CUstream /*stream*/) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream /*stream*/) { return CUDA_SUCCESS; }
CUresult cuMemcpyAsync(CUdeviceptr /*to*/, CUdeviceptr /*from*/, size_t /*bytes*/,
                       CUstream /*stream*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "%s", device == 0 ? "NVIDIA GeForce RTX 4090" : "Stand-in GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice device) {
  std::snprintf(id, size, "0000:0%d:00.0", device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  std::memset(uuid->bytes, 0xa0 + device, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, device == 0 ? 8 : 7);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, device == 0 ? 9 : 5);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 128);
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: return give(value, setting("STAND_IN_INTEGRATED", 0));
    default: return give(value, 0);
  }
}

nvmlReturn_t nvmlInit() { return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  return report(device, &devices[1 - index]);
}
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t /*device*/, nvmlUtilization_t* rates) {
  const int load = setting("STAND_IN_LOAD", -1);
  return load < 0 ? NVML_ERROR_NOT_SUPPORTED : report(&rates->gpu, load);
}
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  return report(milliwatts, 1000 * watts(device));
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  if (std::strcmp(uuid, "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0") == 0)
    return report(device, &devices[0]);
  if (std::strcmp(uuid, "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1") == 0)
    return report(device, &devices[1]);
  return NVML_ERROR_NOT_FOUND;
}

// Like the real counter, it moves in steps of 100 ms.
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device,
                                                 unsigned long long* millijoules) {
  const auto steps =
      std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(100);
  return report(millijoules, steps * 100 * watts(device));
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t /*device*/, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* /*value*/) {
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t /*device*/,
                                                       unsigned long long* mask) {
  return report(mask, setting("STAND_IN_THROTTLE", 1));
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t /*device*/, unsigned* count,
                                                  nvmlProcessInfo_t* /*list*/) {
  return report(count, setting("STAND_IN_PROCESSES", 1));
}
