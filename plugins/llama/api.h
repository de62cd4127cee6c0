// The functions of whichever libllama is installed.
#pragma once

#include <llama.h>

#include <string>

#include "common/library.h"

namespace headroom::llama {

inline constexpr const char* cannot_load =
    "cannot load llama.cpp (set runtime.library or HEADROOM_LLAMA to its folder)";

// Returns the name by which to load libllama. `location` is the library or its folder, or empty for
// the usual one.
std::string library_file(std::string location);

class Api {
 public:
  // Refuses a build whose structures are not those of the header that the plug-in was compiled
  // with.
  explicit Api(const std::string& location);

  // What llama.cpp has logged as an error since the last call, since its functions only say no.
  static std::string take_errors();
  static void keep_errors(ggml_log_level level, const char* text, void* unused);

  std::string file;
  plugin::Library library;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member of that name.
#define HEADROOM_FUNCTION(name) decltype(&::name) name = need<decltype(::name)>(#name)
  HEADROOM_FUNCTION(ggml_backend_dev_backend_reg);
  HEADROOM_FUNCTION(ggml_backend_dev_by_name);
  HEADROOM_FUNCTION(ggml_backend_dev_by_type);
  HEADROOM_FUNCTION(ggml_backend_load_all_from_path);
  HEADROOM_FUNCTION(ggml_backend_reg_get_proc_address);
  HEADROOM_FUNCTION(ggml_commit);
  HEADROOM_FUNCTION(ggml_threadpool_params_default);
  HEADROOM_FUNCTION(ggml_version);
  HEADROOM_FUNCTION(llama_attach_threadpool);
  HEADROOM_FUNCTION(llama_backend_init);
  HEADROOM_FUNCTION(llama_context_default_params);
  HEADROOM_FUNCTION(llama_free);
  HEADROOM_FUNCTION(llama_get_logits);
  HEADROOM_FUNCTION(llama_get_memory);
  HEADROOM_FUNCTION(llama_init_from_model);
  HEADROOM_FUNCTION(llama_log_set);
  HEADROOM_FUNCTION(llama_memory_clear);
  HEADROOM_FUNCTION(llama_memory_seq_rm);
  HEADROOM_FUNCTION(llama_model_default_params);
  HEADROOM_FUNCTION(llama_model_desc);
  HEADROOM_FUNCTION(llama_model_free);
  HEADROOM_FUNCTION(llama_model_get_vocab);
  HEADROOM_FUNCTION(llama_model_has_encoder);
  HEADROOM_FUNCTION(llama_model_is_hybrid);
  HEADROOM_FUNCTION(llama_model_is_recurrent);
  HEADROOM_FUNCTION(llama_model_load_from_file);
  HEADROOM_FUNCTION(llama_model_n_layer);
  HEADROOM_FUNCTION(llama_model_n_swa);
  HEADROOM_FUNCTION(llama_state_seq_get_data);
  HEADROOM_FUNCTION(llama_state_seq_get_size);
  HEADROOM_FUNCTION(llama_state_seq_set_data);
  HEADROOM_FUNCTION(llama_token_to_piece);
  HEADROOM_FUNCTION(llama_tokenize);
  HEADROOM_FUNCTION(llama_vocab_bos);
  HEADROOM_FUNCTION(llama_vocab_get_add_bos);
  HEADROOM_FUNCTION(llama_vocab_is_eog);
  HEADROOM_FUNCTION(llama_vocab_n_tokens);
#ifdef HEADROOM_LLAMA_PROCESS
  HEADROOM_FUNCTION(llama_batch_ext_add_token);
  HEADROOM_FUNCTION(llama_batch_ext_clear);
  HEADROOM_FUNCTION(llama_batch_ext_free);
  HEADROOM_FUNCTION(llama_batch_ext_init);
  HEADROOM_FUNCTION(llama_batch_ext_set_output_logits);
  HEADROOM_FUNCTION(llama_batch_ext_set_pos);
  HEADROOM_FUNCTION(llama_process);
#else
  HEADROOM_FUNCTION(llama_batch_get_one);
  HEADROOM_FUNCTION(llama_decode);
#endif
#undef HEADROOM_FUNCTION
  // The enumeration of the same name would be hidden by a member.
  decltype(&::llama_vocab_type) vocabulary_type =
      need<decltype(::llama_vocab_type)>("llama_vocab_type");

  // A function of a back end's own. Null if it has none of that name.
  template <typename Function>
  Function of_backend(ggml_backend_dev_t device, const char* name) const {
    return reinterpret_cast<Function>(
        ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device), name));
  }

 private:
  [[noreturn]] void refuse(const std::string& difference) const;

  template <typename Function>
  Function* need(const char* symbol) const {
    auto* function = library.find<Function>(symbol);
    if (function == nullptr) refuse(std::string("it has no ") + symbol);
    return function;
  }
};

}  // namespace headroom::llama
