// Splits text into the tokens of a BERT-like model, as transformers' BertTokenizer does.
#pragma once

#include <optional>
#include <unordered_map>

#include "base/text.h"

namespace headroom {

class WordPiece {
 public:
  // A token's number is its position in `vocabulary`. Unless `lower_case` says otherwise, text is
  // lowered and loses its accents if the vocabulary has no capital letter.
  WordPiece(const Texts& vocabulary, std::optional<bool> lower_case);

  // Returns the tokens of UTF-8 text, with no [CLS] or [SEP].
  std::vector<int64_t> tokenize(std::string_view text) const;
  // Returns the number of a special token such as [CLS], and refuses a vocabulary without it.
  int64_t special(const std::string& token) const;
  bool lowers_case() const { return lower_case_; }

 private:
  Texts split_words(std::string_view text) const;
  void add_pieces(const std::string& word, std::vector<int64_t>& tokens) const;

  std::unordered_map<std::string, int64_t> numbers_;
  bool lower_case_;
};

}  // namespace headroom
