#include "runtime/llm_session.h"

#include "base/clock.h"
#include "base/json_fields.h"
#include "base/plugin.h"
#include "hardware/software/plugin_builder.h"
#include "record/serialize.h"

namespace headroom {
namespace {

constexpr const char* plugin_name = "llama";

}  // namespace

RuntimeType llama_runtime(ParameterSpecs shared) {
  using enum ValueType;
  std::erase_if(shared, [](const ParameterSpec& spec) { return spec.name == "tf32"; });
  const auto tokens = [](std::string name, std::string help, int usual) {
    return ParameterSpec{.name = std::move(name),
                         .type = integer,
                         .help = std::move(help),
                         .default_value = usual,
                         .min = 1,
                         .max = 65536};
  };
  const ParameterSpecs own = {
      {.name = "gpu_layers",
       .type = integer,
       .help = "Keep only this many layers on the GPU, as -ngl does. By default all.",
       .min = 1,
       .max = 1e6},
      {"flash_attention", boolean, "By default wherever the device has it."},
      {.name = "kv_cache_type",
       .help = "How keys and values are kept. The narrow ones need flash attention.",
       .default_value = "f16",
       .choices = {"f16", "q8_0", "q4_0"}},
      tokens("prompt_batch", "The most tokens of a prompt in one call, as -b.", 2048),
      tokens("micro_batch", "The most that go through the model at once, as -ub.", 512),
      {"library", text,
       "The libllama.so to load, or its folder. By default HEADROOM_LLAMA, then the one that the "
       "plug-in was built with."}};
  return {{"LlamaCppRuntime", "Runs GGUF language models through llama.cpp, on the CPU or CUDA.",
           std::move(shared) + own},
          gguf_format,
          {".gguf"},
          plugin_name};
}

LlmSession::LlmSession(const GraphSpec& graph, Device device)
    : api_(*static_cast<const HeadroomLlmApi*>(
          load_or_build_plugin(plugin_name, "headroom_llm_plugin", HEADROOM_LLM_ABI))),
      handle_(nullptr, api_.close) {
  const Json request = {{"parameters", graph.runtime.parameters.json()},
                        {"gpu", device.is_cuda() ? Json(device.index) : Json()},
                        {"context", graph.recipe.at("context")}};
  void* handle = nullptr;
  call_plugin(api_.open, graph.file.c_str(), dump_json(request).c_str(), &handle);
  handle_.reset(handle);
  const char* description = nullptr;
  call_plugin(api_.describe, handle, &description);
  const Json facts = Json::parse(description);
  facts.at("runtime").get_to(info_.runtime);
  facts.at("name").get_to(info_.name);
  facts.at("backend").get_to(info_.backend);
  facts.at("gpu_layers").get_to(info_.gpu_layers);
  facts.at("vocabulary").get_to(info_.vocabulary);
  facts.at("has_tokenizer").get_to(info_.has_tokenizer);
  fields::decode(facts, "first_token", info_.first_token);
}

void LlmSession::set_inputs(std::span<const Tensor> inputs) {
  const auto* tokens = reinterpret_cast<const Token*>(inputs[0].data);
  queued_.assign(tokens, tokens + inputs[0].size());
  next_ = queued_.size();
}

void LlmSession::enqueue() {
  overhead_ns_ = 0;
  if (next_ == queued_.size()) {
    const int64_t start_ns = now_ns();
    clear();
    next_ = 0;
    overhead_ns_ = now_ns() - start_ns;
  }
  append({&queued_.at(next_++), 1});
}

std::vector<Token> LlmSession::tokenize(std::string_view text, bool with_markup) {
  const Token* tokens = nullptr;
  size_t count = 0;
  call_plugin(api_.tokenize, handle_.get(), text.data(), text.size(), static_cast<int>(with_markup),
              &tokens, &count);
  return {tokens, tokens + count};
}

Text LlmSession::detokenize(Token token) {
  const char* text = nullptr;
  size_t bytes = 0;
  int is_end = 0;
  call_plugin(api_.detokenize, handle_.get(), token, &text, &bytes, &is_end);
  return is_end != 0 ? Text() : std::string(text, bytes);
}

std::span<const float> LlmSession::append(std::span<const Token> tokens, size_t wanted) {
  ensure(wanted >= 1 && wanted <= tokens.size(), "logits of tokens that are given");
  const float* logits = nullptr;
  call_plugin(api_.append, handle_.get(), tokens.data(), tokens.size(), wanted, &logits);
  return {logits, wanted * static_cast<size_t>(info_.vocabulary)};
}

void LlmSession::mark() { call_plugin(api_.mark, handle_.get()); }
void LlmSession::rewind() { call_plugin(api_.rewind, handle_.get()); }
void LlmSession::clear() { call_plugin(api_.clear, handle_.get()); }

}  // namespace headroom
