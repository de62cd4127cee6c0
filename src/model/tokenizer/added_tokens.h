// Added tokens, such as [MASK], are found in a text before it is split into words.
#pragma once

#include <array>
#include <optional>

#include "model/tokenizer/piece.h"

namespace headroom::tokenizing {

class AddedTokens {
 public:
  // `text` is what to look for, and `entry` is the token's entry in tokenizer.json.
  void add(std::string text, const Description& entry);
  // Calls `visit` with each stretch of the piece in turn, and with its id if it is an added token.
  void split(const Piece& piece,
             const std::function<void(const Piece&, std::optional<int64_t>)>& visit) const;

 private:
  struct Entry {
    std::string text;
    int64_t id;
    bool is_whole_word;
    bool strips_left;
    bool strips_right;
  };

  // These are listed under their first byte, the longest first.
  std::array<std::vector<Entry>, 256> entries_;
};

}  // namespace headroom::tokenizing
