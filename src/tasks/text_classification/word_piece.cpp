#include "tasks/text_classification/word_piece.h"

#include <utf8proc.h>

#include <array>

#include "base/error.h"

namespace headroom {
namespace {

using Letter = utf8proc_int32_t;

constexpr int64_t max_word_letters = 100;

bool has_capital(const std::string& token) {
  return !token.starts_with('[') && !token.starts_with('<') && lower(token) != token;
}

std::vector<Letter> letters_of(std::string_view text, bool strips_accents) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  const auto options = static_cast<utf8proc_option_t>(strips_accents ? UTF8PROC_DECOMPOSE : 0);
  const auto count = utf8proc_decompose(bytes, std::ssize(text), nullptr, 0, options);
  if (count < 0) throw InputError("the text is not UTF-8");
  std::vector<Letter> letters(count);
  utf8proc_decompose(bytes, std::ssize(text), letters.data(), count, options);
  if (strips_accents)
    std::erase_if(letters,
                  [](Letter one) { return utf8proc_category(one) == UTF8PROC_CATEGORY_MN; });
  return letters;
}

// BERT makes a word of each Chinese character, and of each ASCII symbol or mark of punctuation.
bool stands_alone(Letter letter) {
  constexpr std::array<std::array<Letter, 2>, 10> ranges = {{{'!', '/'},
                                                             {':', '@'},
                                                             {'[', '`'},
                                                             {'{', '~'},
                                                             {0x3400, 0x4DBF},
                                                             {0x4E00, 0x9FFF},
                                                             {0xF900, 0xFAFF},
                                                             {0x20000, 0x2A6DF},
                                                             {0x2A700, 0x2CEAF},
                                                             {0x2F800, 0x2FA1F}}};
  return utf8proc_category_string(letter)[0] == 'P' ||
         any_of(ranges, [&](auto range) { return letter >= range[0] && letter <= range[1]; });
}

bool starts_letter(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

WordPiece::WordPiece(const Texts& vocabulary, std::optional<bool> lower_case)
    : lower_case_(lower_case.value_or(none_of(vocabulary, has_capital))) {
  for (int64_t i = 0; i < std::ssize(vocabulary); ++i) numbers_[vocabulary[i]] = i;
}

int64_t WordPiece::special(const std::string& token) const {
  const auto* found = find_value(numbers_, token);
  if (found == nullptr)
    throw InputError("the vocabulary has no {}, so it is not a WordPiece one such as BERT's",
                     token);
  return *found;
}

Texts WordPiece::split_words(std::string_view text) const {
  Texts words(1);
  for (const Letter letter : letters_of(text, lower_case_)) {
    const char kind = utf8proc_category_string(letter)[0];
    if (kind == 'Z' || letter == '\t' || letter == '\n' || letter == '\r') {
      words.emplace_back();
    } else if (kind != 'C' && letter != 0xFFFD) {
      std::array<utf8proc_uint8_t, 4> bytes{};
      const auto size =
          utf8proc_encode_char(lower_case_ ? utf8proc_tolower(letter) : letter, bytes.data());
      const bool is_alone = stands_alone(letter);
      (is_alone ? words.emplace_back() : words.back()).append(bytes.begin(), bytes.begin() + size);
      if (is_alone) words.emplace_back();
    }
  }
  return words;
}

// Each piece is the longest that the vocabulary has. A word with a part that it lacks is unknown.
void WordPiece::add_pieces(const std::string& word, std::vector<int64_t>& tokens) const {
  const size_t first = tokens.size();
  bool is_known = count_if(word, starts_letter) <= max_word_letters;
  for (size_t start = 0; is_known && start < word.size();) {
    is_known = false;
    for (size_t end = word.size(); !is_known && end > start; --end) {
      const auto* found =
          find_value(numbers_, (start > 0 ? "##" : "") + word.substr(start, end - start));
      is_known = found != nullptr;
      if (!is_known) continue;
      tokens.push_back(*found);
      start = end;
    }
  }
  if (is_known) return;
  tokens.resize(first);
  tokens.push_back(special("[UNK]"));
}

std::vector<int64_t> WordPiece::tokenize(std::string_view text) const {
  std::vector<int64_t> tokens;
  for (const std::string& word : split_words(text)) add_pieces(word, tokens);
  return tokens;
}

}  // namespace headroom
