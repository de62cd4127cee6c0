// Runs GGUF models through llama.cpp's C API.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <vector>

#include "common/boundary.h"
#include "headroom/llm_plugin.h"
#include "llama/api.h"
#include "llama/batch.h"
#include "llama/vision.h"

namespace headroom::llama {
namespace {

using Json = nlohmann::json;
using plugin::BadInput;
using plugin::guarded;

template <typename T>
using Owner = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
std::optional<T> optional_value(const Json& object, const char* key) {
  if (!object.contains(key) || object[key].is_null()) return {};
  return object[key].get<T>();
}

// llama.cpp fails alike for a wrong file and for a lack of memory. Only its words differ.
[[noreturn]] void fail_to(const std::string& action) {
  const std::string cause = Api::take_errors();
  const std::string message = "llama.cpp cannot " + action + (cause.empty() ? "" : ": " + cause);
  for (const char* sign : {"alloc", "out of memory", "unknown model architecture"}) {
    if (cause.find(sign) != std::string::npos) throw std::runtime_error(message);
  }
  throw BadInput(message);
}

class Session {
 public:
  Session(const char* file, const Json& request)
      : parameters_(request.at("parameters")),
        gpu_(optional_value<int>(request, "gpu")),
        api_(optional_value<std::string>(parameters_, "library").value_or("")) {
    if (gpu_ && !parameters_.at("cuda_graph").get<bool>())
      setenv("GGML_CUDA_DISABLE_GRAPHS", "1", 1);
    load_model(file);
    sequences_.resize(request.value("sequences", 1));
    make_context(request.at("context"));
    attach_threads();
    if (const auto projector = optional_value<std::string>(request, "projector"))
      vision_.emplace(api_, model_.get(),
                      Vision::Settings{*projector, gpu_.has_value(), parameters_.at("threads"),
                                       flash_attention()});
  }

  const char* describe() {
    std::array<char, 256> name{};
    api_.llama_model_desc(model_.get(), name.data(), name.size());
    Json settings = {{"cpu_features", features_of(cpu_)}};
    for (const char* key : {"flash_attention", "kv_cache_type", "prompt_batch", "micro_batch"})
      settings[key] = parameters_.at(key);
    if (gpu_) settings["cuda_features"] = features_of(devices_[0]);
    const bool has_tokenizer = api_.vocabulary_type(vocabulary_) != LLAMA_VOCAB_TYPE_NONE;
    const Json runtime = {
        {"version", std::string("ggml ") + api_.ggml_version() + " (" + api_.ggml_commit() + ")"},
        {"device", gpu_ ? "cuda:" + std::to_string(*gpu_) : "cpu"},
        {"threads", parameters_.at("threads")},
        {"cuda_graph", gpu_ && settings["cuda_features"].contains("USE_GRAPHS") &&
                           std::getenv("GGML_CUDA_DISABLE_GRAPHS") == nullptr},
        {"settings", settings}};
    const Json description = {
        {"runtime", runtime},
        {"name", name.data()},
        {"backend", gpu_ ? "CUDA" : "CPU"},
        {"gpu_layers", gpu_layers_},
        {"vocabulary", api_.llama_vocab_n_tokens(vocabulary_)},
        {"has_tokenizer", has_tokenizer},
        {"sequences", sequences_.size()},
        {"first_token", starts_with_token() ? Json(api_.llama_vocab_bos(vocabulary_)) : Json()}};
    text_ = description.dump(-1, ' ', false, Json::error_handler_t::replace);
    return text_.c_str();
  }

  std::span<const llama_token> tokenize(std::string_view text, bool with_markup) {
    if (api_.vocabulary_type(vocabulary_) == LLAMA_VOCAB_TYPE_NONE)
      throw BadInput("the model has no tokenizer, so it cannot be given a text");
    // llama.cpp's own additions could include a token that ends the text.
    const size_t start = starts_with_token() ? 1 : 0;
    tokens_.assign(start, api_.llama_vocab_bos(vocabulary_));
    const auto into = [&](size_t room) {
      tokens_.resize(start + room);
      return api_.llama_tokenize(vocabulary_, text.data(), static_cast<int32_t>(text.size()),
                                 tokens_.data() + start, static_cast<int32_t>(room), false,
                                 with_markup);
    };
    int32_t count = into(text.size() / 2);
    if (count < 0) count = into(-static_cast<int64_t>(count));
    return std::span(tokens_).first(start + count);
  }

  std::string_view detokenize(llama_token token) {
    const auto into = [&](int32_t room) {
      text_.resize(room);
      return api_.llama_token_to_piece(vocabulary_, token, text_.data(), room, 0, true);
    };
    int32_t length = into(64);
    if (length < 0) length = into(-length);
    return std::string_view(text_).substr(0, length);
  }

  bool is_end(llama_token token) const { return api_.llama_vocab_is_eog(vocabulary_, token); }

  // Appends as many tokens to each of the sequences. The last `wanted` of each get logits.
  const float* append(std::span<const llama_token> tokens, size_t sequence_count, size_t wanted) {
    const size_t each = tokens.size() / sequence_count;
    entries_.clear();
    for (size_t i = 0; i < tokens.size(); ++i) {
      entries_.push_back({tokens[i], sequences_.at(i / each).length++,
                          static_cast<llama_seq_id>(i / each), (i % each) + wanted >= each});
    }
    const auto row_size = static_cast<size_t>(api_.llama_vocab_n_tokens(vocabulary_));
    logits_.clear();
    for (size_t start = 0; start < entries_.size(); start += batch_size_) {
      const auto part = std::span(entries_).subspan(
          start, std::min<size_t>(batch_size_, entries_.size() - start));
      if (const int32_t status = batch_.decode(context_.get(), part); status != 0) {
        throw std::runtime_error("llama.cpp failed to decode, with status " +
                                 std::to_string(status) + ": " + Api::take_errors());
      }
      const size_t rows = std::ranges::count(part, true, &Batch::Entry::wants_logits);
      if (rows == 0) continue;
      const float* logits = wait_for_logits();
      if (rows == wanted * sequence_count) return logits;
      logits_.insert(logits_.end(), logits, logits + rows * row_size);
    }
    return logits_.data();
  }

  Vision& vision() { return vision_.value(); }

  const float* append_picture() {
    llama_pos& length = sequences_[0].length;
    length = vision().read(context_.get(), length, static_cast<int32_t>(batch_size_));
    return wait_for_logits();
  }

  void mark() {
    for (llama_seq_id id = 0; id < std::ssize(sequences_); ++id) {
      auto& [length, marked_length, state] = sequences_[id];
      marked_length = length;
      if (keeps_every_token() || length == 0) continue;
      state.resize(api_.llama_state_seq_get_size(context_.get(), id));
      if (api_.llama_state_seq_get_data(context_.get(), state.data(), state.size(), id) == 0)
        throw std::runtime_error("llama.cpp cannot save the context: " + Api::take_errors());
    }
  }

  void rewind() {
    llama_memory_t memory = api_.llama_get_memory(context_.get());
    const bool trims = sequences_[0].marked_length > 0 && keeps_every_token();
    if (!trims) api_.llama_memory_clear(memory, false);
    for (llama_seq_id id = 0; id < std::ssize(sequences_); ++id) {
      auto& [length, marked_length, state] = sequences_[id];
      length = marked_length;
      if (trims ? !api_.llama_memory_seq_rm(memory, id, length, -1)
                : length > 0 && api_.llama_state_seq_set_data(context_.get(), state.data(),
                                                              state.size(), id) == 0)
        throw std::runtime_error("llama.cpp cannot restore the context: " + Api::take_errors());
    }
  }

  void clear() {
    sequences_.assign(sequences_.size(), {});
    rewind();
  }

 private:
  struct Sequence {
    llama_pos length = 0;
    llama_pos marked_length = 0;
    std::vector<uint8_t> marked_state;
  };

  void load_model(const char* file) {
    // Left to itself, llama.cpp takes every GPU that it finds, or falls back on the CPU.
    if (gpu_) {
      devices_[0] = api_.ggml_backend_dev_by_name(("CUDA" + std::to_string(*gpu_)).c_str());
      if (devices_[0] == nullptr) {
        throw std::runtime_error(api_.file + " cannot use cuda:" + std::to_string(*gpu_) +
                                 "; build llama.cpp with -DGGML_CUDA=ON for this driver's CUDA");
      }
      gpu_layers_ = optional_value<int32_t>(parameters_, "gpu_layers").value_or(1 << 20);
    }
    llama_model_params settings = api_.llama_model_default_params();
    settings.devices = devices_.data();
    settings.n_gpu_layers = gpu_layers_;
    model_.reset(api_.llama_model_load_from_file(file, settings));
    if (!model_) fail_to("load the model");
    if (api_.llama_model_has_encoder(model_.get()))
      throw BadInput("the model has an encoder, and Headroom runs models that only decode");
    vocabulary_ = api_.llama_model_get_vocab(model_.get());
    gpu_layers_ = std::min(gpu_layers_, api_.llama_model_n_layer(model_.get()) + 1);
  }

  void make_context(uint32_t tokens) {
    const std::map<std::string, ggml_type> cache_types = {
        {"f16", GGML_TYPE_F16}, {"q8_0", GGML_TYPE_Q8_0}, {"q4_0", GGML_TYPE_Q4_0}};
    llama_context_params settings = api_.llama_context_default_params();
    settings.n_seq_max = sequences_.size();
    settings.n_ctx = tokens * settings.n_seq_max;
    settings.n_batch = batch_size_ =
        std::min(parameters_.at("prompt_batch").get<uint32_t>(), settings.n_ctx);
    settings.n_ubatch = parameters_.at("micro_batch");
    settings.n_threads = settings.n_threads_batch = parameters_.at("threads");
    settings.type_k = settings.type_v = cache_types.at(parameters_.at("kv_cache_type"));
    settings.flash_attn_type = flash_attention();
    settings.swa_full = false;
    context_.reset(api_.llama_init_from_model(model_.get(), settings));
    if (!context_) fail_to("make a context of " + std::to_string(tokens) + " tokens");
  }

  // Without a pool, a build that lacks OpenMP starts its threads anew for every token.
  void attach_threads() {
    const auto make = api_.of_backend<decltype(&ggml_threadpool_new)>(cpu_, "ggml_threadpool_new");
    const auto free =
        api_.of_backend<decltype(&ggml_threadpool_free)>(cpu_, "ggml_threadpool_free");
    ggml_threadpool_params settings =
        api_.ggml_threadpool_params_default(parameters_.at("threads"));
    if (make != nullptr && free != nullptr) threads_ = {make(&settings), free};
    if (!threads_) throw std::runtime_error("llama.cpp cannot start its threads");
    api_.llama_attach_threadpool(context_.get(), threads_.get(), nullptr);
  }

  llama_flash_attn_type flash_attention() const {
    const auto flash = optional_value<bool>(parameters_, "flash_attention");
    return !flash   ? LLAMA_FLASH_ATTN_TYPE_AUTO
           : *flash ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                    : LLAMA_FLASH_ATTN_TYPE_DISABLED;
  }

  const float* wait_for_logits() {
    const float* logits = api_.llama_get_logits(context_.get());
    if (logits == nullptr) fail_to("give logits");
    return logits;
  }

  // A sliding window overwrites old tokens, and a recurrent state never held them.
  bool keeps_every_token() const {
    return api_.llama_model_n_swa(model_.get()) == 0 &&
           !api_.llama_model_is_recurrent(model_.get()) &&
           !api_.llama_model_is_hybrid(model_.get());
  }

  bool starts_with_token() const {
    return api_.llama_vocab_get_add_bos(vocabulary_) && api_.llama_vocab_bos(vocabulary_) >= 0;
  }

  Json features_of(ggml_backend_dev_t device) const {
    Json features = Json::object();
    const auto list =
        api_.of_backend<ggml_backend_get_features_t>(device, "ggml_backend_get_features");
    if (list == nullptr) return features;
    for (auto* entry = list(api_.ggml_backend_dev_backend_reg(device)); entry->name != nullptr;
         ++entry)
      features[entry->name] = entry->value;
    return features;
  }

  Json parameters_;
  std::optional<int> gpu_;
  Api api_;
  ggml_backend_dev_t cpu_ = api_.ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
  // The list ends with a null.
  std::array<ggml_backend_dev_t, 2> devices_{};
  int32_t gpu_layers_ = 0;
  Owner<ggml_threadpool> threads_{nullptr, nullptr};
  Owner<llama_model> model_{nullptr, api_.llama_model_free};
  Owner<llama_context> context_{nullptr, api_.llama_free};
  const llama_vocab* vocabulary_ = nullptr;
  uint32_t batch_size_ = 0;
  std::vector<Sequence> sequences_;
  std::optional<Vision> vision_;
  std::vector<Batch::Entry> entries_;
  Batch batch_{api_};
  std::vector<llama_token> tokens_;
  std::vector<float> logits_;
  std::string text_;
};

Session& session_of(void* handle) { return *static_cast<Session*>(handle); }

template <void (Session::*Method)()>
int call(void* session, HeadroomError* error) {
  return guarded(error, [&] { (session_of(session).*Method)(); });
}

constexpr HeadroomLlmApi table = {
    .abi_version = HEADROOM_LLM_ABI,
    .open =
        [](const char* model, const char* request, void** session, HeadroomError* error) {
          return guarded(error, [&] { *session = new Session(model, Json::parse(request)); });
        },
    .close = [](void* session) { delete &session_of(session); },
    .describe =
        [](void* session, const char** json, HeadroomError* error) {
          return guarded(error, [&] { *json = session_of(session).describe(); });
        },
    .tokenize =
        [](void* session, const char* text, size_t bytes, int with_markup, const int32_t** tokens,
           size_t* count, HeadroomError* error) {
          return guarded(error, [&] {
            const auto found = session_of(session).tokenize({text, bytes}, with_markup != 0);
            *tokens = found.data();
            *count = found.size();
          });
        },
    .detokenize =
        [](void* session, int32_t token, const char** text, size_t* bytes, int* is_end,
           HeadroomError* error) {
          return guarded(error, [&] {
            const std::string_view piece = session_of(session).detokenize(token);
            *text = piece.data();
            *bytes = piece.size();
            *is_end = static_cast<int>(session_of(session).is_end(token));
          });
        },
    .append =
        [](void* session, const int32_t* tokens, size_t count, size_t wanted, const float** logits,
           HeadroomError* error) {
          return guarded(error,
                         [&] { *logits = session_of(session).append({tokens, count}, 1, wanted); });
        },
    .mark = call<&Session::mark>,
    .rewind = call<&Session::rewind>,
    .clear = call<&Session::clear>,
    .append_to_each =
        [](void* session, const int32_t* tokens, size_t count, size_t sequences,
           const float** logits, HeadroomError* error) {
          return guarded(error, [&] {
            *logits = session_of(session).append({tokens, count * sequences}, sequences, 1);
          });
        },
    .prepare_picture =
        [](void* session, const HeadroomLlmPicture* picture, const char* text,
           HeadroomLlmPrompt* prompt, HeadroomError* error) {
          return guarded(error,
                         [&] { *prompt = session_of(session).vision().prepare(*picture, text); });
        },
    .encode_picture =
        [](void* session, HeadroomError* error) {
          return guarded(error, [&] { session_of(session).vision().encode(); });
        },
    .append_picture =
        [](void* session, const float** logits, HeadroomError* error) {
          return guarded(error, [&] { *logits = session_of(session).append_picture(); });
        }};

}  // namespace
}  // namespace headroom::llama

HEADROOM_EXPORT const HeadroomLlmApi* headroom_llm_plugin() { return &headroom::llama::table; }
