/* The table that the GStreamer plug-in returns from `headroom_gstreamer_plugin`. */
#ifndef HEADROOM_GSTREAMER_PLUGIN_H
#define HEADROOM_GSTREAMER_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_GSTREAMER_ABI = 2 };
enum { HEADROOM_PULLED_NOTHING = 0, HEADROOM_PULLED_FRAME = 1, HEADROOM_PULLED_END = 2 };
/* With the last, a frame's `pixels` are a Jetson's NvBufSurface. */
enum { HEADROOM_RGB, HEADROOM_YUYV, HEADROOM_UYVY, HEADROOM_NV12, HEADROOM_NVMM };

typedef struct HeadroomPipeline HeadroomPipeline;

typedef struct HeadroomPulledFrame {
  int32_t state;
  int32_t width;
  int32_t height;
  int32_t stride;
  const uint8_t* pixels; /* Until the next call. */
  size_t bytes;
  double frame_rate; /* 0 if it has none. */
  /* Of a live pipeline: how long ago it was captured, and how many were lost before it. */
  int64_t age_ns;
  int64_t missed;
  int32_t format;
  /* These three apply to YUV. */
  int32_t is_full_range;
  double red_in_luma;
  double blue_in_luma;
} HeadroomPulledFrame;

/* A description is as gst-launch takes it, without the end at which Headroom sits. Pushed pixels
 * are red, green and blue bytes. A pipeline belongs to one thread at a time. */
typedef struct HeadroomGstreamerApi {
  uint32_t abi_version;

  /* With `in_nvmm`, a Jetson's converter gives the frames, and they stay in its memory. */
  int (*open_source)(const char* description, int32_t in_nvmm, HeadroomPipeline** pipeline,
                     int32_t* is_live, HeadroomError* error);
  int (*pull)(HeadroomPipeline* pipeline, int32_t timeout_ms, HeadroomPulledFrame* frame,
              HeadroomError* error);

  int (*open_sink)(const char* description, HeadroomPipeline** pipeline, HeadroomError* error);
  /* Rows have no padding. `taken` is 0 if the pipeline has no room yet. */
  int (*push)(HeadroomPipeline* pipeline, const uint8_t* pixels, int32_t width, int32_t height,
              double frame_rate, int64_t shown_at_ns, int32_t* taken, HeadroomError* error);
  /* Waits until all that was pushed has come out. */
  int (*finish)(HeadroomPipeline* pipeline, HeadroomError* error);

  void (*close)(HeadroomPipeline* pipeline);
} HeadroomGstreamerApi;

#endif
