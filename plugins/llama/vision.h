// Shows a model a picture, through llama.cpp's multimodal library.
#pragma once

#include <memory>
#include <optional>

#include "headroom/llm_plugin.h"
#include "llama/api.h"

namespace headroom::llama {

class Vision {
 public:
  struct Settings {
    std::string projector;
    bool on_gpu = false;
    int threads = 1;
    llama_flash_attn_type flash_attention = LLAMA_FLASH_ATTN_TYPE_AUTO;
  };

  // Throws if this llama.cpp was built without the library.
  Vision(const Api& api, const llama_model* model, const Settings& settings);
  Vision(const Vision&) = delete;
  Vision& operator=(const Vision&) = delete;
  ~Vision();

  // Turns the picture and the text into a user's turn of the model's chat, and keeps its pieces.
  HeadroomLlmPrompt prepare(const HeadroomLlmPicture& picture, const std::string& text);
  // Runs only the encoder on the pieces of the picture.
  void encode();
  // Reads all the pieces into the first sequence, and returns the position after them.
  llama_pos read(llama_context* context, llama_pos start, int32_t batch_size);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headroom::llama
