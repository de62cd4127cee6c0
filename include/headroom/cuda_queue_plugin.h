/* The table that the CUDA plug-in returns from `headroom_cuda_queue_plugin`: memory, events, and
 * the kernels that work before and after a model's graphs. */
#ifndef HEADROOM_CUDA_QUEUE_PLUGIN_H
#define HEADROOM_CUDA_QUEUE_PLUGIN_H

#include "headroom/decoder_plugin.h"
#include "headroom/kernel_arguments.h"

enum { HEADROOM_CUDA_QUEUE_ABI = 1 };

typedef struct HeadroomGrid {
  unsigned columns;
  unsigned rows;
  unsigned threads;
} HeadroomGrid;

/* All but the first are called on a thread that has made a stream. */
typedef struct HeadroomCudaQueueApi {
  uint32_t abi_version;
  /* As HeadroomCudaApi's. 0 is the lowest priority, and one above the device's highest is that. */
  int (*create_stream)(int32_t device, int32_t priority, HeadroomStream* stream,
                       HeadroomError* error);
  /* Memory on the host is pinned, and kernels reach it at the same address. */
  int (*allocate)(size_t bytes, int32_t on_host, void** memory, HeadroomError* error);
  void (*release)(void* memory, int32_t on_host);
  int (*clear)(const HeadroomStream* stream, void* memory, size_t bytes, HeadroomError* error);

  /* The first writes machine code for the stream's device to a file. It takes the machine's NVRTC,
   * or else that in `nvrtc_folder`, which may be empty. The second loads that file, once in a
   * process. */
  int (*compile_kernels)(const HeadroomStream* stream, const char* nvrtc_folder, const char* file,
                         HeadroomError* error);
  int (*load_kernels)(const HeadroomStream* stream, const char* file, HeadroomError* error);
  int (*launch)(const HeadroomStream* stream, const char* kernel, HeadroomGrid grid,
                const void* arguments, HeadroomError* error);

  int (*is_idle)(const HeadroomStream* stream, int32_t* answer, HeadroomError* error);
  /* Waits for the stream without keeping a core busy. */
  int (*sleep_until_idle)(const HeadroomStream* stream, HeadroomError* error);

  /* Makes the event first if it is null. */
  int (*record_event)(const HeadroomStream* stream, void** event, HeadroomError* error);
  int (*elapsed_ms)(void* first_event, void* second_event, float* answer, HeadroomError* error);
  void (*destroy_event)(void* event);

  /* Copies a Jetson's NvBufSurface of NV12 to `planes` on the device, with no padding, and waits.
   * `picture` comes with its width and height, and gets the rest. */
  int (*copy_nvmm)(const HeadroomStream* stream, const void* surface, void* planes,
                   HeadroomNv12* picture, HeadroomError* error);
} HeadroomCudaQueueApi;

#endif
