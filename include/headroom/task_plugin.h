/* The table that a task plug-in returns from `headroom_task_plugin`. It reads a model's outputs as
 * objects. Headroom prepares the pictures, and times, scores and draws the results. */
#ifndef HEADROOM_TASK_PLUGIN_H
#define HEADROOM_TASK_PLUGIN_H

#include "headroom/runtime_plugin.h"

enum { HEADROOM_TASK_ABI = 1 };

/* What every object of this model has. */
typedef struct HeadroomTaskContract {
  int64_t class_count;
  int32_t keypoint_count;
  /* Of masks, each of which covers the model's whole input. 0 if there are none. */
  int32_t mask_width;
  int32_t mask_height;
} HeadroomTaskContract;

/* In the pixels of the model's input. */
typedef struct HeadroomObject {
  int64_t label;
  float score;
  float left;
  float top;
  float right;
  float bottom;
  const float* keypoints; /* x, y and score for each. */
  const uint8_t* mask;    /* Row by row, and not 0 inside. */
} HeadroomObject;

/* Outputs are contiguous and on the host, and all floats are float32. Calls on one task may come
 * from different threads, but never at once. */
typedef struct HeadroomTaskApi {
  uint32_t abi_version;

  /* `parameters` is a JSON object, the model_wrapper's. It refuses outputs that are not of its
   * family with HEADROOM_BAD_INPUT. `width` and `height` are the input's. */
  int (*open)(const char* parameters, const HeadroomTensor* outputs, size_t count, int32_t width,
              int32_t height, HeadroomTaskContract* contract, void** task, HeadroomError* error);
  void (*close)(void* task);

  /* The objects in the picture at `slot` of the batch, in any order, valid until the next call. */
  int (*decode)(void* task, const HeadroomTensor* outputs, size_t count, int64_t slot,
                const HeadroomObject** objects, size_t* object_count, HeadroomError* error);
} HeadroomTaskApi;

#endif
