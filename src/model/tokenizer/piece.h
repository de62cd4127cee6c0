// A piece is a stretch of text on its way through a tokenizer. It remembers where each of its bytes
// came from, so that a token can be traced to the user's characters.
#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace headroom::tokenizing {

// This is a part of tokenizer.json. Its keys are sorted, since Json would read a vocabulary in
// quadratic time.
using Description = nlohmann::json;

// Returns the value of a key, or `usual` if it is absent or null.
template <typename T>
T setting(const Description& part, const char* key, T usual) {
  return part.contains(key) && !part[key].is_null() ? part[key].get<T>() : usual;
}

// Returns the steps of a part, which are none if it is null. A Sequence lists them under `key`.
std::vector<const Description*> steps_of(const Description& part, const char* key);

// A range reaches from `start` up to `end`.
struct Range {
  int32_t start = 0;
  int32_t end = 0;
};

struct Piece {
  std::string text;
  // These are the characters of the user's text from which each byte came.
  std::vector<Range> origins;

  // Refuses text that is not UTF-8.
  static Piece of(std::string_view text);

  int32_t size() const { return static_cast<int32_t>(text.size()); }
  std::string_view view(Range bytes) const {
    return std::string_view(text).substr(bytes.start, bytes.end - bytes.start);
  }
  Range origin_of(Range bytes) const {
    return {origins[bytes.start].start, origins[bytes.end - 1].end};
  }
  Piece slice(Range bytes) const;
  void add(std::string_view more, Range origin);
  void add(char32_t letter, Range origin);
  void add(const Piece& other, Range bytes);
  // Returns the piece with this text before it, unless the piece is empty.
  Piece after(std::string_view prefix) const;
};

struct Letter {
  char32_t code = 0;
  Range bytes;
};

// A byte that is not UTF-8 becomes U+FFFD, together with the rest of a character that it starts.
std::vector<Letter> letters_of(std::string_view text);
bool is_space(char32_t letter);

// A regular expression on UTF-8, which PCRE2 runs.
class Pattern {
 public:
  explicit Pattern(std::string_view expression, bool is_literal = false);
  // `part` has a `pattern`, which is a String or a Regex.
  static Pattern of(const Description& part);

  std::vector<Range> matches_in(std::string_view text) const;
  Piece replace(const Piece& piece, std::string_view by) const;

 private:
  std::shared_ptr<void> code_;
};

// Byte-level BPE writes each byte as a printable character. These two go there and back.
Piece to_byte_letters(const Piece& piece);
std::string from_byte_letters(const std::string& token);

}  // namespace headroom::tokenizing
