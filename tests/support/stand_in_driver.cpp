// Stands in for libcuda and NVML, with two GPUs that NVML counts in the other order. GPU n draws
// 100 x (n + 1) watts. STAND_IN_LOAD, STAND_IN_PROCESSES and STAND_IN_THROTTLE set what NVML
// reports, and STAND_IN_CAPABILITY, STAND_IN_CUDA and STAND_IN_INTEGRATED what the driver does.
// STAND_IN_COPY_LOG names a file that lists the copies, and STAND_IN_GRAPH_LOG one that gets a dot
// for each launch of a CUDA graph, which STAND_IN_GRAPH_MS slows.
//
// It is as strict as a GPU: touching device memory from the host crashes, a copy must lie within an
// allocation, and a stream does nothing until something waits for it.
#include <cuda.h>
#include <nvml.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming)
struct CUgraph_st {
  std::vector<std::function<bool()>> work;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st : CUgraph_st {
  CUgraph_st* capture = nullptr;
  bool capture_is_spoiled = false;
};

struct CUctx_st {
  CUdevice device = 0;
  std::atomic<bool> is_active = false;
};

struct CUevent_st {
  CUstream stream = nullptr;
  std::optional<std::chrono::steady_clock::time_point> reached;
};

struct nvmlDevice_st {
  unsigned number;
};
// NOLINTEND(readability-identifier-naming)

namespace {

nvmlDevice_st devices[] = {{0}, {1}};

CUctx_st contexts[] = {{0}, {1}};
thread_local std::vector<CUcontext> context_stack;

CUstream_st default_stream;
std::mutex streams_mutex;
std::set<CUstream> streams = {&default_stream};

CUstream stream_of(CUstream handle) {
  return handle == nullptr || handle == CU_STREAM_LEGACY ? &default_stream : handle;
}

// sudo clears the environment, so a setting may also be a file.
int setting(const char* name, int usual) {
  if (const char* value = std::getenv(name)) return std::stoi(value);
  int stored = 0;
  return std::ifstream(std::string("/etc/stand-in/") + name) >> stored ? stored : usual;
}

// By its number or its UUID.
int only_visible(int usual) {
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");
  if (value != nullptr && std::strncmp(value, "GPU-a", 5) == 0) return value[5] - '0';
  return setting("CUDA_VISIBLE_DEVICES", usual);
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

// Set in a device's addresses, which makes them invalid on the host.
constexpr CUdeviceptr device_bit = CUdeviceptr{1} << 55U;

std::mutex allocations_mutex;
std::map<CUdeviceptr, size_t, std::greater<>> allocations;

char* host_view(CUdeviceptr address) {
  return reinterpret_cast<char*>(address & ~device_bit);  // NOLINT(performance-no-int-to-ptr)
}

CUdeviceptr allocate(size_t bytes, CUdeviceptr mark) {
  const size_t rounded = (bytes + 255) / 256 * 256;
  void* memory = std::memset(std::aligned_alloc(256, rounded), 0xff, rounded);
  const std::lock_guard lock(allocations_mutex);
  return allocations.emplace(reinterpret_cast<CUdeviceptr>(memory) | mark, bytes).first->first;
}

CUresult release(CUdeviceptr address) {
  const std::lock_guard lock(allocations_mutex);
  if (allocations.erase(address) == 0) return CUDA_ERROR_INVALID_VALUE;
  std::free(host_view(address));
  return CUDA_SUCCESS;
}

bool is_allocated(CUdeviceptr address, size_t bytes) {
  const std::lock_guard lock(allocations_mutex);
  const auto found = allocations.lower_bound(address);
  return found != allocations.end() && address + bytes <= found->first + found->second;
}

bool is_pageable(CUdeviceptr address) {
  return (address & device_bit) == 0 && !is_allocated(address, 1);
}

}  // namespace

// For other stand-ins, in the place of a kernel. If it returns false, the next wait fails.
void stand_in_launch(CUstream stream, std::function<bool()> work) {
  stream = stream_of(stream);
  (stream->capture != nullptr ? stream->capture : stream)->work.push_back(std::move(work));
}

// What a kernel would reach at this address, or null if that is not on the device.
void* stand_in_device_memory(const void* pointer, size_t bytes) {
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  return (address & device_bit) != 0 && is_allocated(address, bytes) ? host_view(address) : nullptr;
}

CUresult cuInit(unsigned /*flags*/) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == '\0' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  return give(text, "stand-in error");
}
CUresult cuDriverGetVersion(int* version) { return give(version, setting("STAND_IN_CUDA", 12020)); }
CUresult cuDeviceGetCount(int* count) { return give(count, only_visible(-1) < 0 ? 2 : 1); }
CUresult cuDeviceGet(CUdevice* device, int index) { return give(device, only_visible(index)); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  return give(bytes, size_t{8} << 30U);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  contexts[device].is_active = true;
  return give(context, &contexts[device]);
}
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* is_active) {
  return give(is_active, contexts[device].is_active ? 1 : 0);
}
CUresult cuCtxGetCurrent(CUcontext* context) {
  return give(context, context_stack.empty() ? nullptr : context_stack.back());
}
CUresult cuCtxGetDevice(CUdevice* device) {
  return context_stack.empty() ? CUDA_ERROR_INVALID_CONTEXT
                               : give(device, context_stack.back()->device);
}
CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.push_back(context);
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *context = context_stack.back();
  context_stack.pop_back();
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  if (!context_stack.empty()) context_stack.pop_back();
  return cuCtxPushCurrent(context);
}
CUresult cuCtxSynchronize() {
  const std::lock_guard lock(streams_mutex);
  for (CUstream stream : streams) {
    if (const CUresult result = cuStreamSynchronize(stream); result != CUDA_SUCCESS) return result;
  }
  return CUDA_SUCCESS;
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) { return CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  return bytes == 0 ? CUDA_ERROR_INVALID_VALUE : give(address, allocate(bytes, device_bit));
}
CUresult cuMemAllocHost(void** address, size_t bytes) {
  return bytes == 0 ? CUDA_ERROR_INVALID_VALUE : give(address, host_view(allocate(bytes, 0)));
}
CUresult cuMemFree(CUdeviceptr address) { return release(address); }
CUresult cuMemFreeHost(void* address) { return release(reinterpret_cast<CUdeviceptr>(address)); }

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  const std::lock_guard lock(streams_mutex);
  return give(stream, *streams.insert(new CUstream_st).first);
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return priority > 0 ? CUDA_ERROR_INVALID_VALUE : cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream stream) {
  const std::lock_guard lock(streams_mutex);
  streams.erase(stream);
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  stream = stream_of(stream);
  if (stream->capture != nullptr) {
    stream->capture_is_spoiled = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  for (const auto& work : std::exchange(stream->work, {})) {
    if (!work()) return CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  return CUDA_SUCCESS;
}

// Pageable memory is read or written before this returns, and any other when the stream gets there.
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  const auto is_valid = [=] {
    return (is_pageable(to) || is_allocated(to, bytes)) &&
           (is_pageable(from) || is_allocated(from, bytes));
  };
  if (!is_valid()) return CUDA_ERROR_INVALID_VALUE;
  if (const char* log = std::getenv("STAND_IN_COPY_LOG")) {
    const auto side = [](CUdeviceptr address) { return (address & device_bit) != 0 ? 'D' : 'H'; };
    std::ofstream(log, std::ios::app) << side(from) << "to" << side(to) << ' ' << bytes << '\n';
  }
  const std::string staged(host_view(from), is_pageable(from) ? bytes : 0);
  stand_in_launch(stream, [=] {
    return is_valid() &&
           std::memcpy(host_view(to), staged.empty() ? host_view(from) : staged.data(), bytes);
  });
  return is_pageable(to) ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
  if (!is_allocated(address, bytes)) return CUDA_ERROR_INVALID_VALUE;
  stand_in_launch(stream, [=] { return std::memset(host_view(address), value, bytes) != nullptr; });
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) { return give(event, new CUevent_st); }

CUresult cuEventDestroy(CUevent event) {
  if (!event->reached && event->stream != nullptr) cuStreamSynchronize(event->stream);
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  *event = {stream_of(stream), {}};
  stand_in_launch(stream, [=] {
    event->reached = std::chrono::steady_clock::now();
    return true;
  });
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) { return cuStreamSynchronize(event->stream); }

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  stand_in_launch(stream,
                  [other = event->stream] { return cuStreamSynchronize(other) == CUDA_SUCCESS; });
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* argument) {
  stand_in_launch(stream, [=] {
    function(argument);
    return true;
  });
  return CUDA_SUCCESS;
}

#undef cuEventElapsedTime
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUresult cuEventElapsedTime(float* ms, CUevent first, CUevent second) {
  if (!first->reached || !second->reached) return CUDA_ERROR_NOT_READY;
  return give(ms,
              std::chrono::duration<float, std::milli>(*second->reached - *first->reached).count());
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  if (stream->capture != nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  return give(&stream->capture, new CUgraph_st);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = std::exchange(stream->capture, nullptr);
  if (*graph == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  if (!std::exchange(stream->capture_is_spoiled, false)) return CUDA_SUCCESS;
  delete std::exchange(*graph, nullptr);
  return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return give(executable, new CUgraphExec_st{*graph});
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  if (const char* log = std::getenv("STAND_IN_GRAPH_LOG")) std::ofstream(log, std::ios::app) << '.';
  std::this_thread::sleep_for(std::chrono::milliseconds(setting("STAND_IN_GRAPH_MS", 0)));
  for (const auto& work : executable->work) stand_in_launch(stream, work);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  const bool is_card = device == 0 && setting("STAND_IN_INTEGRATED", 0) == 0;
  std::snprintf(name, size, "%s", is_card ? "NVIDIA GeForce RTX 4090" : "Stand-in GPU");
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
  const int capability = setting("STAND_IN_CAPABILITY", device == 0 ? 89 : 75);
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, capability / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, capability % 10);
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
                                                  nvmlProcessInfo_t* list) {
  const std::lock_guard lock(allocations_mutex);
  list[0] = {};
  for (const auto& [address, bytes] : allocations)
    list[0].usedGpuMemory += (address & device_bit) != 0 ? bytes : 0;
  return report(count, setting("STAND_IN_PROCESSES", 1));
}
