/* The table that the CUPTI plug-in returns from `headroom_trace_plugin`, and the file that it
 * writes. CUDA also loads it into other programs, through CUDA_INJECTION64_PATH. */
#ifndef HEADROOM_TRACE_PLUGIN_H
#define HEADROOM_TRACE_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_TRACE_ABI = 1 };

/* Tells an injected plug-in where to write. */
#define HEADROOM_TRACE_FOLDER_VARIABLE "HEADROOM_TRACE_DIR"

enum {
  HEADROOM_TRACE_TEXT, /* `track` bytes follow. Texts are numbered from 0, as they come. */
  HEADROOM_TRACE_KERNEL,
  HEADROOM_TRACE_COPY,
  HEADROOM_TRACE_CALL,
  HEADROOM_TRACE_PROBLEM, /* Its text says why something is missing. */
  HEADROOM_TRACE_END      /* Nothing is left in CUPTI's buffers. */
};

/* Each process writes a row of these to PID.events. */
typedef struct HeadroomTraceEvent {
  uint32_t kind;
  uint32_t text;
  uint32_t track;       /* A stream, or a thread. */
  uint32_t correlation; /* The same for a call and the work that it started. */
  int64_t start_ns;     /* Of CLOCK_MONOTONIC. */
  int64_t end_ns;
} HeadroomTraceEvent;

typedef struct HeadroomTraceApi {
  uint32_t abi_version;

  /* Once in a process. It fails only if it cannot write: other problems go into the file. */
  int (*start)(const char* folder, HeadroomError* error);
  void (*stop)(void);
} HeadroomTraceApi;

#endif
