// The section of a Record that says what a language model needs.
#pragma once

#include "record/values.h"

namespace headroom {

struct LanguageModel {
  std::string architecture;
  Text quantization;
  Count file_count;
  Count layer_count;
  Count expert_count;
  Count active_expert_count;
  Count active_parameter_count;
  int64_t weight_bytes = 0;
  // One generated token reads this many bytes of the weights.
  int64_t active_bytes = 0;
  Count context_tokens;
  Count kv_cache_bytes;
  Count needed_bytes;
  Count available_bytes;
  std::optional<bool> fits;
  // This tells a reader whose memory `available_bytes` is.
  Text memory;
  // This is the longest context that would fit.
  Count largest_context_tokens;
  Count trained_context_tokens;
  Count sliding_window_tokens;
  Text kv_cache_type;
  // This many layers ran on the GPU, out of `layer_count` and the output layer.
  Count gpu_layers;
  // These give the ceiling behind `llm[].bandwidth_share`, and where it is from.
  Number bandwidth_gb_per_s;
  Text bandwidth_source;
  // The prompt and the generation of the deepest tests take this long together.
  Number request_ms;
  // These show one prompt, and the model's completion of it.
  Text prompt;
  Text completion;
};

// Holds one test of a language model, as a row of llama-bench does.
struct LlmResult {
  std::string model;
  std::string test;
  Text backend;
  Count gpu_layers;
  // These are the other columns that tell rows apart, as in "threads=4".
  std::string settings;
  Number size_bytes;
  Number parameter_count;
  int64_t prompt_tokens = 0;
  int64_t generated_tokens = 0;
  double tokens_per_s = 0;
  Number deviation_per_s;
  // This many tokens came before the test's.
  Count context_depth;
  // `gpu_layers` is out of this many, if a log tells.
  Count layer_count;
  // This many sequences were generated at once, and `tokens_per_s` is their sum.
  Count sequences;
  // The rest is known only where Headroom ran the model.
  Number encoder_ms;
  Count picture_tokens;
  Number first_token_ms;
  Number between_tokens_p50_ms;
  Number between_tokens_p99_ms;
  Number energy_per_token_j;
  // This counts the active weights and the KV cache.
  Number bytes_per_token;
  Number bandwidth_share;
};

}  // namespace headroom
