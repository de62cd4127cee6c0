#include "runtime/llm_session.h"

#include "base/clock.h"
#include "base/json_fields.h"
#include "base/plugin.h"
#include "hardware/software/plugin_builder.h"
#include "record/serialize.h"

namespace headroom {

LlmSession::LlmSession(const GraphSpec& graph, Device device)
    : api_(*static_cast<const HeadroomLlmApi*>(
          load_or_build_plugin("llama", "headroom_llm_plugin", HEADROOM_LLM_ABI))),
      handle_(nullptr, api_.close) {
  const Json request = {{"parameters", graph.runtime.parameters.json()},
                        {"gpu", device.is_cuda() ? Json(device.index) : Json()},
                        {"context", graph.recipe.at("context")},
                        {"sequences", graph.recipe.value("sequences", 1)},
                        {"projector", graph.recipe.value("projector", Json())}};
  void* handle = nullptr;
  call_plugin(api_.open, graph.file.c_str(), dump_json(request).c_str(), &handle);
  handle_.reset(handle);
  const char* description = nullptr;
  call_plugin(api_.describe, handle, &description);
  const Json facts = Json::parse(description);
  if (!facts.contains("sequences") && (request["sequences"] > 1 || !request["projector"].is_null()))
    throw MachineError(
        "this llama plug-in runs one sequence of text; build it again with headroom-build-plugins");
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

std::span<const float> LlmSession::append_to_each(std::span<const Token> tokens, size_t sequences) {
  if (sequences == 1) return append(tokens);
  ensure(!tokens.empty() && tokens.size() % sequences == 0, "as many tokens for each sequence");
  const float* logits = nullptr;
  call_plugin(api_.append_to_each, handle_.get(), tokens.data(), tokens.size() / sequences,
              sequences, &logits);
  return {logits, sequences * static_cast<size_t>(info_.vocabulary)};
}

HeadroomLlmPrompt LlmSession::prepare_picture(const HeadroomLlmPicture& picture,
                                              const std::string& text) {
  HeadroomLlmPrompt prompt{};
  call_plugin(api_.prepare_picture, handle_.get(), &picture, text.c_str(), &prompt);
  return prompt;
}

void LlmSession::encode_picture() { call_plugin(api_.encode_picture, handle_.get()); }

std::span<const float> LlmSession::append_picture() {
  const float* logits = nullptr;
  call_plugin(api_.append_picture, handle_.get(), &logits);
  return {logits, static_cast<size_t>(info_.vocabulary)};
}

void LlmSession::mark() { call_plugin(api_.mark, handle_.get()); }
void LlmSession::rewind() { call_plugin(api_.rewind, handle_.get()); }
void LlmSession::clear() { call_plugin(api_.clear, handle_.get()); }

}  // namespace headroom
