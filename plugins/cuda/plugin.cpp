#include "common/boundary.h"
#include "cuda/driver.h"
#include "cuda/monitor.h"

HEADROOM_EXPORT const HeadroomCudaApi* headroom_cuda_plugin() {
  using namespace headroom::plugin;
  static const HeadroomCudaApi table = {
      HEADROOM_CUDA_ABI,
      [](int32_t device, HeadroomGpu* gpu, HeadroomError* error) {
        return guarded(error, [&] { *gpu = describe_gpu(device); });
      },
      [](int32_t device, HeadroomStream* stream, HeadroomError* error) {
        return guarded(error, [&] { *stream = create_stream(device); });
      },
      [](const HeadroomStream* stream) { destroy_stream(*stream); },
      [](const HeadroomGpu* gpu, void** monitor, HeadroomError* error) {
        return guarded(error, [&] { *monitor = new Monitor(*gpu); });
      },
      [](void* monitor, HeadroomGpuReading* reading) {
        *reading = static_cast<const Monitor*>(monitor)->read();
      },
      [](void* monitor) { delete static_cast<Monitor*>(monitor); },
  };
  return &table;
}
