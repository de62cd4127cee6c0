#include "llama/vision.h"

#include <filesystem>
#include <vector>

#include "common/boundary.h"

// An installation has these headers beside llama.h, and a source tree has them among its tools.
#if __has_include(<mtmd-helper.h>)
#include <mtmd-helper.h>
#elif __has_include(<../tools/mtmd/mtmd-helper.h>)
#include <../tools/mtmd/mtmd-helper.h>
#endif

namespace headroom::llama {

#ifdef MTMD_H

namespace {

std::string library_beside(const Api& api) {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(api.llama_backend_init), &found);
  return std::filesystem::path(found.dli_fname).replace_filename("libmtmd.so");
}

// Later versions take the text's length too.
template <typename Text>
Text input_text(const std::string& text) {
  Text input{};
  input.text = text.c_str();
  input.add_special = input.parse_special = true;
  if constexpr (requires { input.text_len; }) input.text_len = text.size();
  return input;
}

void check_status(int32_t status, const char* action) {
  if (status != 0)
    throw std::runtime_error(std::string("llama.cpp cannot ") + action + ": " + Api::take_errors());
}

}  // namespace

struct Vision::State {
  const Api& api;
  const llama_model* model;
  plugin::Library library{library_beside(api), "cannot load llama.cpp's multimodal library"};
  std::unique_ptr<mtmd_context, void (*)(mtmd_context*)> context{nullptr,
                                                                 HEADROOM_NEED(library, mtmd_free)};
  std::unique_ptr<mtmd_input_chunks, void (*)(mtmd_input_chunks*)> chunks{
      nullptr, HEADROOM_NEED(library, mtmd_input_chunks_free)};
  std::vector<const mtmd_input_chunk*> pieces = {};

  bool is_picture(const mtmd_input_chunk* piece) const {
    return HEADROOM_NEED(library, mtmd_input_chunk_get_type)(piece) != MTMD_INPUT_CHUNK_TYPE_TEXT;
  }

  std::string as_turn(const std::string& content) const {
    const char* form = HEADROOM_NEED(api.library, llama_model_chat_template)(model, nullptr);
    const llama_chat_message message{"user", content.c_str()};
    std::string turn(content.size() + 4096, '\0');
    const int32_t size = form == nullptr ? -1
                                         : HEADROOM_NEED(api.library, llama_chat_apply_template)(
                                               form, &message, 1, true, turn.data(),
                                               static_cast<int32_t>(turn.size()));
    if (size < 0)
      throw plugin::BadInput(
          "the model has no chat template that llama.cpp knows, so it cannot be shown a picture");
    return turn.substr(0, size);
  }
};

Vision::Vision(const Api& api, const llama_model* model, const Settings& settings)
    : state_(new State{api, model}) {
  const plugin::Library& library = state_->library;
  HEADROOM_NEED(library, mtmd_helper_log_set)(Api::keep_errors, nullptr);
  mtmd_context_params parameters = HEADROOM_NEED(library, mtmd_context_params_default)();
  parameters.use_gpu = settings.on_gpu;
  parameters.n_threads = settings.threads;
  parameters.flash_attn_type = settings.flash_attention;
  parameters.print_timings = false;
  state_->context.reset(
      HEADROOM_NEED(library, mtmd_init_from_file)(settings.projector.c_str(), model, parameters));
  if (!state_->context)
    throw plugin::BadInput("llama.cpp cannot use " + settings.projector +
                           " as this model's projector: " + Api::take_errors());
}

HeadroomLlmPrompt Vision::prepare(const HeadroomLlmPicture& picture, const std::string& text) {
  const plugin::Library& library = state_->library;
  const std::unique_ptr<mtmd_bitmap, void (*)(mtmd_bitmap*)> bitmap(
      HEADROOM_NEED(library, mtmd_bitmap_init)(picture.width, picture.height, picture.pixels),
      HEADROOM_NEED(library, mtmd_bitmap_free));
  const std::string turn = state_->as_turn(HEADROOM_NEED(library, mtmd_default_marker)() + text);
  const auto input = input_text<mtmd_input_text>(turn);
  const mtmd_bitmap* shown = bitmap.get();
  state_->pieces.clear();
  state_->chunks.reset(HEADROOM_NEED(library, mtmd_input_chunks_init)());
  check_status(HEADROOM_NEED(library, mtmd_tokenize)(state_->context.get(), state_->chunks.get(),
                                                     &input, &shown, 1),
               "prepare the picture");
  HeadroomLlmPrompt prompt{};
  for (size_t i = 0; i < HEADROOM_NEED(library, mtmd_input_chunks_size)(state_->chunks.get());
       ++i) {
    const mtmd_input_chunk* piece = state_->pieces.emplace_back(
        HEADROOM_NEED(library, mtmd_input_chunks_get)(state_->chunks.get(), i));
    const size_t count = HEADROOM_NEED(library, mtmd_input_chunk_get_n_tokens)(piece);
    prompt.tokens += count;
    prompt.picture_tokens += state_->is_picture(piece) ? count : 0;
  }
  return prompt;
}

void Vision::encode() {
  for (const mtmd_input_chunk* piece : state_->pieces) {
    if (state_->is_picture(piece))
      check_status(HEADROOM_NEED(state_->library, mtmd_encode_chunk)(state_->context.get(), piece),
                   "encode the picture");
  }
}

llama_pos Vision::read(llama_context* context, llama_pos start, int32_t batch_size) {
  llama_pos end = start;
  check_status(
      HEADROOM_NEED(state_->library, mtmd_helper_eval_chunks)(
          state_->context.get(), context, state_->chunks.get(), start, 0, batch_size, true, &end),
      "read the prompt and its picture");
  return end;
}

#else

struct Vision::State {};

Vision::Vision(const Api& /*api*/, const llama_model* /*model*/, const Settings& /*settings*/) {
  throw std::runtime_error(
      "the llama plug-in was built without mtmd.h, so it cannot show a model a picture; build it "
      "against a llama.cpp with its tools");
}
HeadroomLlmPrompt Vision::prepare(const HeadroomLlmPicture& /*picture*/,
                                  const std::string& /*text*/) {
  return {};
}
void Vision::encode() {}
llama_pos Vision::read(llama_context* /*context*/, llama_pos start, int32_t /*batch_size*/) {
  return start;
}

#endif

Vision::~Vision() = default;

}  // namespace headroom::llama
