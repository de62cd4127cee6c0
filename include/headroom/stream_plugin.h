/* The table that the plug-in for video returns from `headroom_stream_plugin`: RTSP. */
#ifndef HEADROOM_STREAM_PLUGIN_H
#define HEADROOM_STREAM_PLUGIN_H

#include "headroom/video_plugin.h"

enum { HEADROOM_STREAM_ABI = 1 };

/* Is asked while a call waits for the network. If it returns 1, that call fails. */
typedef struct HeadroomPatience {
  int (*is_over)(void* context);
  void* context;
} HeadroomPatience;

typedef struct HeadroomStreamApi {
  uint32_t abi_version;
  /* The reader is one for HeadroomVideoApi. `transport` is "tcp" or "udp". */
  int (*open_stream)(const char* url, const char* transport, HeadroomPatience patience,
                     HeadroomVideoReader** reader, double* frame_rate, HeadroomError* error);
  /* How many damaged frames it has passed over since the last call. */
  int64_t (*take_damaged)(HeadroomVideoReader* reader);
} HeadroomStreamApi;

#endif
