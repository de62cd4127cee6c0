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
  // These show one prompt, and the model's completion of it.
  Text prompt;
  Text completion;
};

}  // namespace headroom
