/* The table that the CUDA plug-in returns from `headroom_cuda_frames_plugin`: what a flow needs to
 * keep its frames on a GPU. */
#ifndef HEADROOM_CUDA_FRAMES_PLUGIN_H
#define HEADROOM_CUDA_FRAMES_PLUGIN_H

#include "headroom/frame_work.h"
#include "headroom/plugin.h"

enum { HEADROOM_CUDA_FRAMES_ABI = 1 };

/* All but the first are called on a thread that has made a stream. */
typedef struct HeadroomCudaFramesApi {
  uint32_t abi_version;
  /* As HeadroomCudaApi's. 0 is the lowest priority, and one above the device's highest is that. */
  int (*create_stream)(int32_t device, int32_t priority, HeadroomStream* stream,
                       HeadroomError* error);
  /* On the device, or else pinned on the host. */
  int (*allocate)(size_t bytes, int32_t on_host, void** memory, HeadroomError* error);
  void (*release)(void* memory, int32_t on_host);
  /* Compiles them for the stream's device, once in a process. */
  int (*load_kernels)(const HeadroomStream* stream, HeadroomError* error);
  int (*resample)(const HeadroomStream* stream, const HeadroomResampling* work,
                  HeadroomError* error);
  int (*gather)(const HeadroomStream* stream, const HeadroomGathering* work, HeadroomError* error);
  /* Waits for the stream without keeping a core busy. */
  int (*sleep_until_done)(const HeadroomStream* stream, HeadroomError* error);
} HeadroomCudaFramesApi;

#endif
