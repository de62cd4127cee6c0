/* The table that the llama plug-in returns from `headroom_gguf_plugin`. */
#ifndef HEADROOM_GGUF_PLUGIN_H
#define HEADROOM_GGUF_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_GGUF_ABI = 1, HEADROOM_GGUF_ALIGNMENT = 32 };

typedef struct HeadroomGgufApi {
  uint32_t abi_version;

  /* Writes a GGUF file up to where its tensors' data starts. The caller appends each tensor, padded
   * to HEADROOM_GGUF_ALIGNMENT. `library` is libllama.so, its folder, or "" for the usual one.
   * `header` is a JSON object: `metadata`, whose values are texts, numbers or lists of either, and
   * `tensors`, a list of {name, shape, type} in ggml's order of axes and with its number for the
   * type. */
  int (*write_header)(const char* path, const char* library, const char* header,
                      HeadroomError* error);
} HeadroomGgufApi;

#endif
