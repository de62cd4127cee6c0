/* The table that a node of a flow returns from `headroom_node_plugin`. It runs in a process of its
 * own, on one thread, so a crash or a hang costs only its own frames. */
#ifndef HEADROOM_NODE_PLUGIN_H
#define HEADROOM_NODE_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_NODE_ABI = 1 };

/* A picture is uint8 with the shape height, width, 3, in RGB. Any other array is float32. */
typedef struct HeadroomNodeArray {
  const void* data;
  const int64_t* shape;
  size_t rank;
  int32_t is_float;
} HeadroomNodeArray;

/* A frame and its arrays are valid until `process` returns. */
typedef struct HeadroomNodeFrame {
  /* A JSON object with `source`, `frame`, `captured_at_ns`, `width`, `height` and `objects`, as in
   * a flow's JSON Lines. `texts` maps names to texts, and `arrays` lists the names of the arrays.
   */
  const char* json;
  void* host;
  /* Fetches an array, such as "image" or "depth". */
  int (*array)(void* host, const char* name, HeadroomNodeArray* array, HeadroomError* error);
} HeadroomNodeFrame;

typedef struct HeadroomNodeApi {
  uint32_t abi_version;

  /* `arguments` is a JSON object. */
  int (*open)(const char* arguments, void** node, HeadroomError* error);
  void (*close)(void* node);

  /* Sets `outputs` to a JSON object with all that the node `gives`, which must stay valid until the
   * next call. A tensor is a number or nested lists. A failure drops this frame alone. */
  int (*process)(void* node, const HeadroomNodeFrame* frame, const char** outputs,
                 HeadroomError* error);
} HeadroomNodeApi;

#endif
