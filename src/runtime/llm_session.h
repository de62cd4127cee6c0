// A language model in llama.cpp's plug-in: tokens in, logits out.
#pragma once

#include <memory>
#include <span>

#include "headroom/llm_plugin.h"
#include "record/runtime_info.h"
#include "runtime/registry.h"

namespace headroom {

using Token = int32_t;

// `shared` are the parameters that every runtime has.
RuntimeType llama_runtime(ParameterSpecs shared);

struct LlmInfo {
  RuntimeInfo runtime;
  // As llama-bench has them.
  std::string name;
  std::string backend;
  int64_t gpu_layers = 0;
  int64_t vocabulary = 0;
  bool has_tokenizer = false;
  std::optional<Token> first_token;
};

// include/headroom/llm_plugin.h says what each call does.
class LlmSession {
 public:
  LlmSession(const std::string& file, const Block& runtime, Device device, int64_t context);

  const LlmInfo& info() const { return info_; }

  std::vector<Token> tokenize(std::string_view text, bool with_markup);
  // Empty for a token that ends a generation.
  Text spell(Token token);
  // The logits last until the next call.
  std::span<const float> append(std::span<const Token> tokens, size_t wanted = 1);
  void mark();
  void rewind();
  void clear();

 private:
  const HeadroomLlmApi& api_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  LlmInfo info_;
};

}  // namespace headroom
