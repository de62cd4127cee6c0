// This table lets the library work beside a program's own use of CUDA.
#include "common/boundary.h"
#include "common/cuda_driver.h"
#include "cuda/driver.h"
#include "cuda/monitor.h"
#include "headroom/cuda_guest_plugin.h"

namespace headroom::plugin {
namespace {

int enter_device(int32_t device, int32_t* saved, HeadroomError* error) {
  return guarded(error, [&] {
    CU(cuCtxPushCurrent, primary_context(device));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CU(cuThreadExchangeStreamCaptureMode, &mode);
    *saved = mode;
  });
}

void leave_device(int32_t saved) {
  auto mode = static_cast<CUstreamCaptureMode>(saved);
  CU_FUNCTION(cuThreadExchangeStreamCaptureMode)(&mode);
  CUcontext left = nullptr;
  CU_FUNCTION(cuCtxPopCurrent)(&left);
}

int follow_stream(const HeadroomStream* stream, void* other, HeadroomError* error) {
  return guarded(error, [&] {
    thread_local ThreadEvents events(CU_EVENT_DISABLE_TIMING);
    CUevent ready = events.on(stream->device);
    CU(cuEventRecord, ready, static_cast<CUstream>(other));
    CU(cuStreamWaitEvent, static_cast<CUstream>(stream->handle), ready, 0);
  });
}

int list_contexts(HeadroomContext* list, int32_t* count, HeadroomError* error) {
  return guarded(error, [&] {
    *count = 0;
    int devices = 0;
    // This fails if nobody has started the driver.
    if (CU_FUNCTION(cuDeviceGetCount)(&devices) != CUDA_SUCCESS) return;
    CUcontext current = nullptr;
    CUdevice current_device = 0;
    CU(cuCtxGetCurrent, &current);
    if (current != nullptr) CU(cuCtxGetDevice, &current_device);
    *count = current != nullptr ? 1 : 0;
    for (int index = 0; index < devices && *count < HEADROOM_MAX_CONTEXTS; ++index) {
      CUdevice device = 0;
      CU(cuDeviceGet, &device, index);
      if (current != nullptr && device == current_device) list[0] = {index, current};
      unsigned flags = 0;
      int is_active = 0;
      CU(cuDevicePrimaryCtxGetState, device, &flags, &is_active);
      if (is_active != 0 && primary_context(index) != current)
        list[(*count)++] = {index, primary_context(index)};
    }
  });
}

int synchronize_context(void* context, HeadroomError* error) {
  return guarded(error, [&] {
    auto* handle = static_cast<CUcontext>(context);
    CU(cuCtxPushCurrent, handle);
    const CUresult result = CU_FUNCTION(cuCtxSynchronize)();
    CU(cuCtxPopCurrent, &handle);
    check_cuda(result, "cuCtxSynchronize");
  });
}

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomCudaGuestApi* headroom_cuda_guest_plugin() {
  using namespace headroom::plugin;
  static const HeadroomCudaGuestApi table = {
      HEADROOM_CUDA_GUEST_ABI,
      enter_device,
      leave_device,
      follow_stream,
      list_contexts,
      synchronize_context,
      [](void* monitor) { return static_cast<const Monitor*>(monitor)->own_memory_bytes(); },
  };
  return &table;
}
