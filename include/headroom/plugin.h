/* What every plug-in shares with Headroom. Plug-ins come from other compilers and CUDA versions, so
 * the interface is plain C: one exported function returns a table that starts with its version. */
#ifndef HEADROOM_PLUGIN_H
#define HEADROOM_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HEADROOM_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define HEADROOM_EXPORT __attribute__((visibility("default")))
#endif

/* What a call returns. The failures are Headroom's exit codes. */
enum { HEADROOM_OK = 0, HEADROOM_BAD_INPUT = 2, HEADROOM_MACHINE_CANNOT = 3 };

/* Filled in by a call that fails. */
typedef struct HeadroomError {
  char message[2048];
} HeadroomError;

/* A CUDA stream that the caller owns, with the little that a runtime needs to use it. */
typedef struct HeadroomStream {
  int32_t device;
  void* handle; /* A CUstream in the device's primary context. */
  /* Enqueues a copy between any two of host and device memory. */
  int (*copy)(void* handle, void* target, const void* source, size_t bytes, HeadroomError* error);
  int (*synchronize)(void* handle, HeadroomError* error);
} HeadroomStream;

#endif
