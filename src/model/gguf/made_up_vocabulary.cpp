#include "model/gguf/made_up_vocabulary.h"

#include "base/text.h"

namespace headroom {

std::map<std::string, Json> made_up_vocabulary(int64_t token_count) {
  enum TokenType { normal = 1, unknown = 2, control = 3, unused = 5, byte = 6 };
  Texts tokens = {"<unk>", "<s>", "</s>"};
  std::vector<int> types = {unknown, control, control};
  for (int value = 0; value < 256; ++value) {
    tokens.push_back(fmt::format("<0x{:02X}>", value));
    // Half a character would make a server hold its answer back.
    types.push_back(value < 128 ? byte : unused);
  }
  if (std::ssize(tokens) >= token_count) return {{"tokenizer.ggml.model", "no_vocab"}};
  // Each word is an earlier one and a letter, so that the tokenizer can merge its way to it.
  const size_t space = tokens.size();
  tokens.emplace_back("▁");
  for (size_t word = 0; std::ssize(tokens) < token_count; ++word)
    tokens.push_back(tokens[space + word / 26] + static_cast<char>('a' + word % 26));
  types.resize(tokens.size(), normal);
  return {{"tokenizer.ggml.model", "llama"},
          {"tokenizer.ggml.tokens", tokens},
          {"tokenizer.ggml.token_type", types}};
}

}  // namespace headroom
