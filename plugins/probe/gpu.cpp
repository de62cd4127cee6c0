#include "probe/gpu.h"

#include <algorithm>
#include <thread>

namespace headroom::plugin {

Buffer allocate(size_t bytes) {
  Buffer buffer(CU_FUNCTION(cuMemFree));
  CU(cuMemAlloc, &buffer.value, std::max<size_t>(bytes, 1));
  return buffer;
}

Owner<CUevent> make_event(unsigned flags) {
  Owner<CUevent> event(CU_FUNCTION(cuEventDestroy));
  CU(cuEventCreate, &event.value, flags);
  return event;
}

Owner<CUgraphExec> instantiate(CUgraph graph) {
  Owner<CUgraphExec> runnable(CU_FUNCTION(cuGraphExecDestroy));
  CU(cuGraphInstantiateWithFlags, &runnable.value, graph, 0);
  return runnable;
}

Module::Module(const std::string& image) : module_(CU_FUNCTION(cuModuleUnload)) {
  CU(cuModuleLoadData, &module_.value, image.c_str());
}

CUfunction Module::function(const char* name) const {
  CUfunction found = nullptr;
  CU(cuModuleGetFunction, &found, module_, name);
  return found;
}

Gpu::Gpu(CUdevice device)
    : device_(device),
      context_([device](CUcontext) { CU_FUNCTION(cuDevicePrimaryCtxRelease)(device); }),
      stream_(CU_FUNCTION(cuStreamDestroy)) {
  CU(cuDevicePrimaryCtxRetain, &context_.value, device);
  CU(cuCtxSetCurrent, context_);
  CU(cuStreamCreate, &stream_.value, CU_STREAM_NON_BLOCKING);
}

int Gpu::capability() const {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

size_t Gpu::free_bytes() const {
  size_t free = 0;
  size_t total = 0;
  CU(cuMemGetInfo, &free, &total);
  return free;
}

Library Gpu::toolkit_library(const std::string& name) {
  int driver = 0;
  CU(cuDriverGetVersion, &driver);
  const int newest = toolkit_major_ != 0 ? toolkit_major_ : driver / 1000;
  for (int major = newest; major >= (toolkit_major_ != 0 ? toolkit_major_ : 12); --major) {
    for (const std::string folder : {"", "/usr/local/cuda/lib64/"}) {
      const std::string file = folder + "lib" + name + ".so." + std::to_string(major);
      if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) continue;
      toolkit_major_ = major;
      return {file, ""};
    }
  }
  throw std::runtime_error("lib" + name + ".so." + std::to_string(std::max(newest, 12)) +
                           " is not on the library path");
}

std::shared_future<std::string> Gpu::compiled(const std::string& source) {
  if (!compiled_.contains(source)) {
    compiled_[source] =
        std::async(std::launch::async, &Compiler::compile, compiler(), source, capability());
  }
  return compiled_[source];
}

void Gpu::upload(CUdeviceptr target, const void* source, size_t bytes) const {
  CU(cuMemcpyHtoDAsync, target, source, bytes, stream_);
  synchronize();
}

void Gpu::download(void* target, CUdeviceptr source, size_t bytes) const {
  CU(cuMemcpyDtoHAsync, target, source, bytes, stream_);
  synchronize();
}

Owner<CUgraph> Gpu::capture(const Work& work) const {
  Owner<CUgraph> graph(CU_FUNCTION(cuGraphDestroy));
  CU(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try {
    work();
  } catch (...) {
    CU_FUNCTION(cuStreamEndCapture)(stream_, &graph.value);
    throw;
  }
  CU(cuStreamEndCapture, stream_, &graph.value);
  return graph;
}

double Gpu::time_ms(const Work& work, int count) const {
  const auto start = make_event();
  const auto end = make_event();
  if (count > 1) work();  // Keeps the device busy while the timed ones are enqueued.
  CU(cuEventRecord, start, stream_);
  for (int i = 0; i < count; ++i) work();
  CU(cuEventRecord, end, stream_);
  CU(cuEventSynchronize, end);
  float milliseconds = 0;
  CU(cuEventElapsedTime, &milliseconds, start, end);
  return double{milliseconds} / count;
}

double Gpu::burst_ms(const Work& work, int bursts) const {
  constexpr double burst_length_ms = 3;
  double best = time_ms(work, 1);
  // A short one is mostly the launch, and the first call may have loaded the kernel.
  if (best < burst_length_ms) best = time_ms(work, 2);
  const int count = static_cast<int>(std::clamp(burst_length_ms / best, 1.0, 500.0));
  // A discrete GPU needs a rest to get its power budget back. A Jetson's governor would take a rest
  // for idleness and lower the clock, so it gets a run-up instead.
  const bool rests = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) == 0;
  if (!rests && bursts > 1) time_ms(work, static_cast<int>(std::clamp(200 / best, 1.0, 5000.0)));
  for (int burst = 0; burst < bursts; ++burst) {
    if (rests) std::this_thread::sleep_for(std::chrono::milliseconds(bursts > 1 ? 15 : 3));
    const double milliseconds = time_ms(work, count);
    best = burst == 0 ? milliseconds : std::min(best, milliseconds);
  }
  return best;
}

}  // namespace headroom::plugin
