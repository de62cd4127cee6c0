#include "measure/serving/settings.h"

namespace headroom {

const Registry<BlockType>& server_types() {
  using enum ValueType;
  static const Registry<BlockType> types = {
      {"LanguageServer",
       "A server with OpenAI's chat API or ollama's, which is measured in the place of a model.",
       {{"url", text, "Its address, as in http://localhost:8080.", mandatory()},
        {"command", list_of(text), "Start it with this command, and stop it afterwards.",
         Json::array()},
        {"model", text, "The model to ask for. By default the only one that it serves."},
        {"protocol", text, "By default ollama's if it is ollama, and else OpenAI's.",
         one_of({"openai", "ollama"})},
        {"clients", list_of(integer),
         "Each of so many clients sends its next request when it has its answer. Several numbers "
         "are "
         "several loads. By default 1 and 8.",
         between(1, 4096)},
        {"requests", integer,
         "The requests of each load. By default 4 for each client, and at least 8, or 32 at a "
         "rate.",
         between(1, 100000)},
        {"prompt_tokens", integer, "The length of a made-up prompt. By default 512.",
         between(1, 2e6)},
        {"output_tokens", integer, "The length of an answer.", 128, between(1, 1e6)},
        {"prompts", location,
         "A text with a prompt on each line, or JSON Lines with `prompt` and perhaps `image`."},
        {"picture_size", text, "Give each prompt a made-up picture of this size, as in 640x480."},
        {"prefix_cache", boolean,
         "Let the server reuse what it has seen, by sending prompts as they are, and made-up ones "
         "alike.",
         false},
        {"stall_timeout", number,
         "A request has failed when nothing has come for this many seconds.", 300,
         between(1e-2, 1e6)},
        {"start_timeout", number, "The command has this many seconds to get ready.", 900,
         between(1e-2, 1e6)}}}};
  return types;
}

}  // namespace headroom
