// A language model in llama.cpp's plug-in takes tokens and gives logits.
#pragma once

#include <memory>
#include <span>

#include "headroom/llm_plugin.h"
#include "record/runtime_info.h"
#include "runtime/model.h"
#include "runtime/registry.h"

namespace headroom {

using Token = int32_t;

struct LlmInfo {
  RuntimeInfo runtime;
  // These two read as llama-bench prints them.
  std::string name;
  std::string backend;
  int64_t gpu_layers = 0;
  int64_t vocabulary = 0;
  bool has_tokenizer = false;
  std::optional<Token> first_token;
};

// As a Session it takes one tensor of tokens, and each `enqueue` decodes the next of them. After
// the last it starts again with an empty context. include/headroom/llm_plugin.h explains the other
// calls.
class LlmSession final : public Session {
 public:
  // The graph's recipe gives the `context` in tokens, and may give `sequences` and a `projector`.
  LlmSession(const GraphSpec& graph, Device device);

  SessionInfo describe() override { return {info_.runtime}; }
  void set_inputs(std::span<const Tensor> inputs) override;
  void enqueue() override;
  // The logits are read through `append`.
  std::vector<Tensor> fetch_outputs() override { return {}; }
  std::vector<Tensor> output_views() override { return {}; }
  void capture() override { throw MachineError("llama.cpp captures its own graphs"); }
  std::vector<LayerSpan> end_profile() override { return {}; }
  int64_t overhead_ns() const override { return overhead_ns_; }

  const LlmInfo& info() const { return info_; }

  std::vector<Token> tokenize(std::string_view text, bool with_markup);
  // Returns nothing for a token that ends a generation.
  Text detokenize(Token token);
  // The logits last until the next call.
  std::span<const float> append(std::span<const Token> tokens, size_t wanted = 1);
  std::span<const float> append_to_each(std::span<const Token> tokens, size_t sequences);
  HeadroomLlmPrompt prepare_picture(const HeadroomLlmPicture& picture, const std::string& text);
  void encode_picture();
  std::span<const float> append_picture();
  void mark();
  void rewind();
  void clear();

 private:
  const HeadroomLlmApi& api_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  LlmInfo info_;
  std::vector<Token> queued_;
  size_t next_ = 0;
  int64_t overhead_ns_ = 0;
};

}  // namespace headroom
