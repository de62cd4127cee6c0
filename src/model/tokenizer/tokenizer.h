// Turns text into a model's tokens and back, as Hugging Face's `tokenizers` does from the same
// file.
#pragma once

#include <limits>
#include <memory>
#include <span>

#include "base/files.h"

namespace headroom {

struct Token {
  int64_t id = 0;
  // This tells the two texts of a pair apart, for a model that takes token_type_ids.
  int32_t type = 0;
  // The token came from the characters from `start` up to `end`, in the word of this number. The
  // tokens that frame a text, such as [CLS], are in no word.
  int32_t start = 0;
  int32_t end = 0;
  int32_t word = no_word;

  static constexpr int32_t no_word = -1;
};

struct Encoding {
  std::vector<Token> tokens;
  // This many tokens were left out to keep to the limit.
  int64_t cut_count = 0;
};

// Threads may share a tokenizer. It throws an InputError for text that is not UTF-8.
class Tokenizer {
 public:
  // `file` is a tokenizer.json, or the vocab.txt of a BERT. `config` is transformers'
  // tokenizer_config.json, whose settings stand above the file's, or is empty. With `lowers_case`,
  // text is put in lower case before all else.
  explicit Tokenizer(const fs::path& file, const fs::path& config = {}, bool lowers_case = false);

  // Returns the tokens of a text or a pair as the model takes them, with those that frame it. To
  // keep to `max_tokens`, the longer text loses its end first.
  Encoding encode(std::string_view text, std::optional<std::string_view> pair = {},
                  int64_t max_tokens = std::numeric_limits<int64_t>::max()) const;
  // Returns the tokens of the text alone.
  std::vector<Token> tokenize(std::string_view text) const;
  // Puts the model's special tokens around the tokens of a text, or of a pair.
  std::vector<Token> frame(std::span<const Token> first,
                           std::optional<std::span<const Token>> second = {}) const;
  // Returns UTF-8, with U+FFFD for broken characters. It skips ids that are not in the vocabulary.
  std::string decode(std::span<const int64_t> ids, bool skips_special = true) const;

  std::optional<int64_t> id_of(std::string_view token) const;
  // Returns an empty text for an id that is not in the vocabulary.
  std::string token_of(int64_t id) const;
  // Returns the token that fills a batch's shorter texts.
  int64_t padding_id() const;
  // Returns text for a report, as in "WordPiece, 30522 tokens".
  std::string describe() const;

 private:
  struct Stages;
  std::shared_ptr<const Stages> stages_;
};

}  // namespace headroom
