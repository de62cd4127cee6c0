/* What the CUDA plug-in's kernels are given. They are compiled with this text, and no other header.
 * Pointers are to the device's memory. */
#ifndef HEADROOM_FRAME_WORK_H
#define HEADROOM_FRAME_WORK_H

enum { HEADROOM_ROUND_NEVER = 0, HEADROOM_ROUND_AT_THE_END = 1, HEADROOM_ROUND_EACH_PASS = 2 };
enum { HEADROOM_WEIGHT_BITS = 22, HEADROOM_MAX_GATHER_RANK = 8 };

typedef struct HeadroomAxisWeights {
  /* For each of `count` pixels, `taps_each` pairs of an index and a weight. An index below 0 is
   * outside the picture. */
  const int* taps;
  int taps_each;
  int count;
  /* Where the first of them lies along the target's `length`. The others there are padding. */
  int first;
  int length;
} HeadroomAxisWeights;

/* From a picture of red, green and blue bytes to one slot of a model's input. */
typedef struct HeadroomResampling {
  const unsigned char* pixels;
  int picture_width;
  HeadroomAxisWeights columns;
  HeadroomAxisWeights rows;
  int rounding;
  int outside_level;
  /* For each of the target's channels. */
  int source[3];
  float scale[3];
  float offset[3];
  float padding[3];
  void* target;
  int target_type; /* float32, float16 or uint8, numbered as in ONNX. */
  int channels_first;
} HeadroomResampling;

/* From floats of any width and strides to contiguous float32. */
typedef struct HeadroomGathering {
  const void* source;
  int source_type;
  int rank;
  unsigned shape[HEADROOM_MAX_GATHER_RANK];
  long long strides[HEADROOM_MAX_GATHER_RANK];
  unsigned count;
  float* target;
} HeadroomGathering;

#endif
