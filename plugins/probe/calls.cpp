// The host's time in everyday CUDA calls.
#include "probe/measurements.h"

namespace headroom::plugin {
namespace {

// As PTX that every driver since CUDA 10 takes, so that these need no NVRTC.
constexpr const char* empty_kernel =
    ".version 6.3\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }\n";
constexpr size_t allocation_bytes = size_t{2} << 20U;

void time_launches(const Gpu& gpu, Json& latencies) {
  const Module module(empty_kernel);
  CUfunction empty = module.function("empty");
  const Work launch = [&] { gpu.launch(empty, 1, 1); };
  const auto graph = instantiate(gpu.capture(launch));
  const Work launch_graph = [&] { CU(cuGraphLaunch, graph, gpu.stream()); };
  const auto event = make_event();
  const Work record = [&] { CU(cuEventRecord, event, gpu.stream()); };

  const auto with_and_without_wait = [&](const char* alone, const char* with_wait, const Work& call,
                                         const Work& wait) {
    repeat(2000, 0.3, [&] {
      record_us(latencies, alone, call);
      wait();
      record_us(latencies, with_wait, [&] {
        call();
        wait();
      });
    });
  };
  const Work synchronize = [&] { gpu.synchronize(); };
  gpu.time_ms(launch, 100);
  gpu.time_ms(launch_graph, 100);
  with_and_without_wait("kernel launch", "kernel launch and sync", launch, synchronize);
  with_and_without_wait("graph launch", "graph launch and sync", launch_graph, synchronize);
  with_and_without_wait("event record", "event record and sync", record,
                        [&] { CU(cuEventSynchronize, event); });
  repeat(2000, 0.1, [&] { record_us(latencies, "sync of an idle stream", synchronize); });
}

// cudaMalloc and cudaMallocAsync are these driver calls with a thin layer on top.
void time_allocations(const Gpu& gpu, Json& latencies) {
  CUdeviceptr address = 0;
  repeat(400, 0.5, [&] {
    record_us(latencies, "cudaMalloc", [&] { CU(cuMemAlloc, &address, allocation_bytes); });
    record_us(latencies, "cudaFree", [&] { CU(cuMemFree, address); });
  });
  if (gpu.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return;
  // With no sync between them, which would make the pool give its memory back.
  repeat(400, 0.5, [&] {
    record_us(latencies, "cudaMallocAsync",
              [&] { CU(cuMemAllocAsync, &address, allocation_bytes, gpu.stream()); });
    record_us(latencies, "cudaFreeAsync", [&] { CU(cuMemFreeAsync, address, gpu.stream()); });
  });
  gpu.synchronize();
}

}  // namespace

Json measure_calls(Gpu& gpu) {
  Json latencies;
  time_launches(gpu, latencies);
  time_allocations(gpu, latencies);
  return {{"us", latencies}, {"allocation_bytes", allocation_bytes}};
}

}  // namespace headroom::plugin
