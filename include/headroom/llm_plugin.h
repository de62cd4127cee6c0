/* The table that a language model's plug-in returns from `headroom_llm_plugin`. */
#ifndef HEADROOM_LLM_PLUGIN_H
#define HEADROOM_LLM_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_LLM_ABI = 1 };

/* The pixels are red, green and blue bytes, row by row. */
typedef struct HeadroomLlmPicture {
  uint32_t width;
  uint32_t height;
  const uint8_t* pixels;
} HeadroomLlmPicture;

/* A prompt has this many tokens in all, of which its picture takes `picture_tokens`. */
typedef struct HeadroomLlmPrompt {
  size_t tokens;
  size_t picture_tokens;
} HeadroomLlmPrompt;

/* A session is a loaded model with one or more sequences of tokens. All calls on it come from one
 * thread, and what one returns by pointer is valid until the next. */
typedef struct HeadroomLlmApi {
  uint32_t abi_version;

  /* `model` is the path of a file, or of its first part. `request` is a JSON object: `parameters`
   * (the runtime block's), `gpu` (a CUDA device's index, or null), `context` (the most tokens
   * that a sequence will hold), `sequences` and `projector` (a path, or null). Not getting the
   * device is a failure. */
  int (*open)(const char* model, const char* request, void** session, HeadroomError* error);
  void (*close)(void* session);

  /* A JSON object: `runtime`, with the keys of a Record's section of that name; `name`; `backend`;
   * `gpu_layers`; `vocabulary`, the number of tokens; `has_tokenizer`; `first_token`, which is
   * null unless every sequence starts with one; and `sequences`, if the table goes on after
   * `clear`. */
  int (*describe)(void* session, const char** json, HeadroomError* error);

  /* Starts with the `first_token`. With `with_markup`, the names of special tokens stand for them.
   */
  int (*tokenize)(void* session, const char* text, size_t bytes, int with_markup,
                  const int32_t** tokens, size_t* count, HeadroomError* error);
  /* A token's bytes, which may be part of a character, and whether it ends a generation. */
  int (*detokenize)(void* session, int32_t token, const char** text, size_t* bytes, int* is_end,
                    HeadroomError* error);

  /* Appends tokens to the first sequence. Returns when the logits that follow the last `wanted` of
   * them, at least one, are on the host: a row of `vocabulary` values for each. */
  int (*append)(void* session, const int32_t* tokens, size_t count, size_t wanted,
                const float** logits, HeadroomError* error);
  /* Notes the sequences as they stand. */
  int (*mark)(void* session, HeadroomError* error);
  /* Takes back all that was appended since `mark`, or since `clear`. */
  int (*rewind)(void* session, HeadroomError* error);
  int (*clear)(void* session, HeadroomError* error);

  /* Appends `count` tokens to each of the first `sequences`, whose tokens follow each other. It
   * returns when the logits after the last token of each are on the host, a row for each. */
  int (*append_to_each)(void* session, const int32_t* tokens, size_t count, size_t sequences,
                        const float** logits, HeadroomError* error);
  /* Makes a turn of the model's chat from a picture and a text, and keeps it for the next two. */
  int (*prepare_picture)(void* session, const HeadroomLlmPicture* picture, const char* text,
                         HeadroomLlmPrompt* prompt, HeadroomError* error);
  /* Runs only the encoder on it, and waits for that. */
  int (*encode_picture)(void* session, HeadroomError* error);
  /* Encodes it and appends it to the first sequence, as `append` does with one wanted row. */
  int (*append_picture)(void* session, const float** logits, HeadroomError* error);
} HeadroomLlmApi;

#endif
