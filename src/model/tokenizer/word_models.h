// A word model splits one word into the tokens of its vocabulary.
#pragma once

#include <optional>
#include <unordered_map>

#include "model/tokenizer/piece.h"

namespace headroom::tokenizing {

class Vocabulary {
 public:
  void add(const std::string& token, int64_t id);
  std::optional<int32_t> find(std::string_view token) const;
  // Returns null if no token has this id.
  const std::string* token_of(int64_t id) const {
    return id >= 0 && id < std::ssize(tokens_) ? tokens_[id] : nullptr;
  }
  int64_t size() const { return std::ssize(tokens_); }
  // Returns the length of the longest token, in bytes.
  int32_t longest() const { return longest_; }

  Vocabulary() = default;
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, int32_t, Hash, std::equal_to<>> ids_;
  // These point into `ids_`.
  std::vector<const std::string*> tokens_;
  int32_t longest_ = 0;
};

// A part of a word is a token, and the word's bytes that it stands for.
struct WordPart {
  int32_t id = 0;
  Range bytes;
};

using WordModel = std::function<std::vector<WordPart>(std::string_view word)>;

// Returns WordPiece, BPE, Unigram or WordLevel. Old files do not name the type.
std::string word_model_type(const Description& model);
// Fills the vocabulary, which must outlive the result.
WordModel make_word_model(const Description& model, Vocabulary& vocabulary);

}  // namespace headroom::tokenizing
