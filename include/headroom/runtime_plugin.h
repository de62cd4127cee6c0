/* The table that a runtime plug-in returns from `headroom_runtime_plugin`. */
#ifndef HEADROOM_RUNTIME_PLUGIN_H
#define HEADROOM_RUNTIME_PLUGIN_H

#include "headroom/plugin.h"

/* Headroom also loads tables of version 1, which end before `bind`. */
enum { HEADROOM_RUNTIME_ABI = 2, HEADROOM_HOST = -1 };

typedef struct HeadroomTensor {
  const char* name;
  int32_t type;   /* Numbered as in ONNX's TensorProto.DataType. */
  int32_t device; /* HEADROOM_HOST, or a CUDA device's index. */
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements. */
  void* data;
} HeadroomTensor;

/* A session is one loaded graph. All calls on it come from the thread that opened it. */
typedef struct HeadroomRuntimeApi {
  uint32_t abi_version;

  /* `model` is a path. `request` is a JSON object: `parameters` (the runtime block's), `cache`
   * (a folder for this model and these parameters, which may not exist yet) and `profile` (a
   * scratch folder if layers are to be timed, or else ""). `stream` is null for the CPU, and
   * otherwise outlives the session. Not getting the device is a failure. */
  int (*open)(const char* model, const char* request, const HeadroomStream* stream, void** session,
              HeadroomError* error);
  void (*close)(void* session);

  /* A JSON object, valid until the next call: `runtime`, with the keys of a Record's section of
   * that name; `can_capture`; and, unless Headroom reads the format itself, `inputs`, a list of
   * {name, type}. An input may add `shape` (-1 for an open axis) or `example_shape`, and if it is
   * quantized, `scale` and `zero_point`. `outputs` may list {name, scale, zero_point} likewise.
   * Tensors cross this interface quantized. `axis_names` may name the axes of a `shape`. With
   * `captures_several`, a session takes other shapes after a capture, and can capture those too. */
  int (*describe)(void* session, const char** json, HeadroomError* error);

  /* Enqueues a copy of the inputs, which are contiguous and in the graph's order. */
  int (*set_inputs)(void* session, const HeadroomTensor* inputs, size_t count,
                    HeadroomError* error);
  /* Enqueues one inference. On the CPU it has ended on return. */
  int (*enqueue)(void* session, HeadroomError* error);
  /* The last inference's outputs, valid until the next call. With `to_host` they are contiguous
   * and ready. Without, they stay where they are, ordered on the stream. */
  int (*get_outputs)(void* session, int to_host, const HeadroomTensor** outputs, size_t* count,
                     HeadroomError* error);

  /* From here on `enqueue` replays a CUDA graph, and shapes are fixed. After a failure the session
   * can only be closed. */
  int (*capture)(void* session, HeadroomError* error);

  /* Stops timing layers. A JSON list, valid until the next call, with an entry each time that a
   * layer ran: {name, type, on_gpu, start_ns, end_ns} by the host's CLOCK_MONOTONIC, and `gpu_ns`
   * if the runtime knows how long its kernels took; `precision` and `kernel` likewise. */
  int (*end_profile)(void* session, const char** json, HeadroomError* error);

  /* This entry may be null, and Headroom then calls `set_inputs` in its place.
   *
   * It takes what `set_inputs` takes, and lets each later `enqueue` read the caller's buffers in
   * place, until the next `set_inputs` or `bind`. The session may copy any of them instead, and
   * `enqueue` writes to none. Headroom calls it before each `enqueue`, so the same addresses
   * should cost nothing. A captured graph keeps the buffers that it was captured with, and both
   * calls then copy a tensor at another address into them. */
  int (*bind)(void* session, const HeadroomTensor* inputs, size_t count, HeadroomError* error);
} HeadroomRuntimeApi;

#endif
