/* The table that the plug-in for video returns from `headroom_decoder_plugin`: NVDEC. */
#ifndef HEADROOM_DECODER_PLUGIN_H
#define HEADROOM_DECODER_PLUGIN_H

#include "headroom/video_plugin.h"

enum { HEADROOM_DECODER_ABI = 1 };

/* A picture in a GPU's memory. Both planes have the same stride. */
typedef struct HeadroomNv12 {
  const uint8_t* luma;
  const uint8_t* chroma;
  int32_t width;
  int32_t height;
  int32_t stride;
  int32_t is_full_range;
  double red_in_luma;
  double blue_in_luma;
} HeadroomNv12;

/* A reader works on `stream`, and only between `enter` and `leave`. It never waits for the network
 * in between. All of this must outlast the reader. */
typedef struct HeadroomDecoderGpu {
  const HeadroomStream* stream;
  void (*enter)(void* context);
  void (*leave)(void* context);
  void* context;
} HeadroomDecoderGpu;

/* The readers are those of HeadroomVideoApi. */
typedef struct HeadroomDecoderApi {
  uint32_t abi_version;
  /* Returns 1 if a hardware decoder would give the very pictures that the CPU does. */
  int (*suits_hardware)(const HeadroomVideoReader* reader);
  /* Call it before the first frame, on the stream's thread. It returns 0 if there is no NVDEC for
   * this video. Frames that NVDEC turns down later are decoded on the CPU. */
  int (*use_gpu)(HeadroomVideoReader* reader, const HeadroomDecoderGpu* gpu);
  /* Returns 0 unless the frame that was decoded last is on the GPU, where `copy_pixels` cannot read
   * it. Work on the stream may read it until the next frame is decoded. */
  int (*find_on_gpu)(const HeadroomVideoReader* reader, HeadroomNv12* picture);
  /* Starts a file again with the same decoder, since making NVDEC ready takes many frames' time. */
  int (*rewind)(HeadroomVideoReader* reader, const char* path, HeadroomError* error);
} HeadroomDecoderApi;

#endif
