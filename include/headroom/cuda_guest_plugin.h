/* The table that the CUDA plug-in returns from `headroom_cuda_guest_plugin`: what the library needs
 * in a program that uses CUDA itself. */
#ifndef HEADROOM_CUDA_GUEST_PLUGIN_H
#define HEADROOM_CUDA_GUEST_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_CUDA_GUEST_ABI = 1, HEADROOM_MAX_CONTEXTS = 64 };

typedef struct HeadroomContext {
  int32_t device;
  void* handle;
} HeadroomContext;

typedef struct HeadroomCudaGuestApi {
  uint32_t abi_version;
  /* Between these two, the device's primary context is current on the calling thread, and another
   * thread's capture of a CUDA graph forbids it nothing. `leave` takes what `enter` has saved. */
  int (*enter)(int32_t device, int32_t* saved, HeadroomError* error);
  void (*leave)(int32_t saved);
  /* Makes later work on `stream` wait for what is now on `other`, a CUstream of the same device. */
  int (*follow)(const HeadroomStream* stream, void* other, HeadroomError* error);

  /* Lists the calling thread's context, and then the other primary contexts that exist. It makes
   * none. The list has room for HEADROOM_MAX_CONTEXTS. */
  int (*list_contexts)(HeadroomContext* list, int32_t* count, HeadroomError* error);
  /* Waits for every stream of the context. */
  int (*synchronize)(void* context, HeadroomError* error);
  /* Returns the bytes that this process holds on a monitor's GPU, or NaN. The process must have a
   * context there. */
  double (*own_memory)(void* monitor);
} HeadroomCudaGuestApi;

#endif
