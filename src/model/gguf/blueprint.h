// A blueprint gives a language model by its dimensions, so that it can be sized without its file,
// and timed with random weights.
#pragma once

#include "model/gguf/gguf.h"

namespace headroom {

struct Blueprint {
  // The family is "llama" or "gpt-oss".
  std::string family;
  int64_t layers = 0;
  int64_t width = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_width = 0;
  // This is the width of the feed-forward layer, or of each expert.
  int64_t inner_width = 0;
  int64_t vocabulary = 0;
  int64_t context = 0;
  int64_t experts = 0;
  int64_t active_experts = 0;
  int64_t window = 0;
  // This is 1 if the output layer shares the embedding table.
  int64_t tied = 0;
  int64_t parts = 1;
};

// `values` maps the dimensions' names to texts.
Blueprint read_blueprint(const std::string& family, const Json& values);
// Returns the blueprint with so few and so narrow layers that it is written and run in a moment.
Blueprint shrunken(Blueprint blueprint);

// Returns the header of the model's file, with no vocabulary. Matrices get `type`, and gpt-oss's
// experts MXFP4.
Gguf header_of_blueprint(const Blueprint& blueprint, const GgmlType& type);

}  // namespace headroom
