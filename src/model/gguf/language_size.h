// This tells what a language model holds, and what it reads for each token, from its GGUF header.
#pragma once

#include "model/gguf/gguf.h"
#include "record/language.h"

namespace headroom {

// This is how llama.cpp is told to keep keys and values.
struct CacheSettings {
  GgmlType type = ggml_type_named("f16");
  // This many tokens go through the model at once, for which a sliding window needs room too.
  int64_t micro_batch = 512;
};

// A footprint is what lies in one memory.
struct Footprint {
  int64_t weight_bytes = 0;
  int64_t cache_bytes = 0;

  int64_t total() const { return weight_bytes + cache_bytes; }
};

class LanguageSize {
 public:
  // Refuses a file that is not of a model that generates text.
  LanguageSize(const Gguf& gguf, CacheSettings cache);

  // Returns all that the header tells, for a context of that many tokens.
  LanguageModel describe(int64_t context) const;
  int64_t parameter_count() const { return parameter_count_; }
  Count trained_context() const { return facts_.trained_context_tokens; }

  Footprint whole(int64_t context) const;
  // llama.cpp counts the output layer first, and then the blocks from the last one back.
  Footprint on_gpu(int64_t context, Count gpu_layers) const;
  // Counts the active weights, and the keys and values of the tokens before it.
  double bytes_per_token(int64_t earlier_tokens) const;

 private:
  struct Layer {
    int64_t weight_bytes = 0;
    int64_t cache_bytes_per_token = 0;
    bool slides = false;
  };

  void add_tensors(const Gguf& gguf);
  void add_caches(const Gguf& gguf);
  int64_t cache_bytes(const Layer& layer, int64_t context) const;

  CacheSettings cache_;
  LanguageModel facts_;
  int64_t parameter_count_ = 0;
  int64_t output_bytes_ = 0;
  std::vector<Layer> layers_;
};

}  // namespace headroom
