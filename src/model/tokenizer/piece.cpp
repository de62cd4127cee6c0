#include "model/tokenizer/piece.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <utf8proc.h>

#include <array>

#include "base/error.h"
#include "base/ranges.h"
#include "base/unicode.h"

namespace headroom::tokenizing {
namespace {

constexpr size_t max_text_bytes = size_t{1} << 24;

// The bytes that are not printable in Latin-1 take the characters from 256 on, in their order.
constexpr std::array<char32_t, 256> byte_letters = [] {
  std::array<char32_t, 256> letters{};
  char32_t next = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
    letters.at(byte) = is_printable ? byte : next++;
  }
  return letters;
}();

std::string pcre_message(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

// Returns how many bytes of a broken character were right, and at least one.
int32_t broken_length(std::string_view text) {
  int32_t length = 1;
  for (; length < std::min<int64_t>(3, std::ssize(text)); ++length) {
    const std::string filled = std::string(text.substr(0, length + 1)) + "\x80\x80";
    utf8proc_int32_t code = 0;
    if (utf8proc_iterate(reinterpret_cast<const uint8_t*>(filled.data()), std::ssize(filled),
                         &code) <= length)
      break;
  }
  return length;
}

}  // namespace

std::vector<const Description*> steps_of(const Description& part, const char* key) {
  std::vector<const Description*> steps;
  for (std::vector<const Description*> left = {&part}; !left.empty();) {
    const Description* next = left.back();
    left.pop_back();
    if (next->is_null()) continue;
    if (next->at("type") != "Sequence") {
      steps.push_back(next);
      continue;
    }
    const Description& inner = next->at(key);
    for (auto step = inner.rbegin(); step != inner.rend(); ++step) left.push_back(&*step);
  }
  return steps;
}

Piece Piece::of(std::string_view text) {
  if (text.size() > max_text_bytes) throw InputError("the text is longer than 16 MiB");
  if (!is_utf8(text)) throw InputError("the text is not UTF-8");
  Piece piece{std::string(text), std::vector<Range>(text.size())};
  int32_t count = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0xC0) != 0x80) ++count;
    piece.origins[at] = {count - 1, count};
  }
  return piece;
}

Piece Piece::slice(Range bytes) const {
  return {std::string(view(bytes)), {origins.begin() + bytes.start, origins.begin() + bytes.end}};
}

void Piece::add(std::string_view more, Range origin) {
  text += more;
  origins.resize(text.size(), origin);
}

void Piece::add(char32_t letter, Range origin) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const size_t count = utf8proc_encode_char(static_cast<int32_t>(letter), bytes.data());
  add({reinterpret_cast<const char*>(bytes.data()), count}, origin);
}

void Piece::add(const Piece& other, Range bytes) {
  text += other.view(bytes);
  append(origins, std::span(other.origins).subspan(bytes.start, bytes.end - bytes.start));
}

Piece Piece::after(std::string_view prefix) const {
  Piece whole;
  if (!text.empty()) whole.add(prefix, origins[0]);
  whole.add(*this, {0, size()});
  return whole;
}

std::vector<Letter> letters_of(std::string_view text) {
  std::vector<Letter> letters;
  letters.reserve(text.size());
  for (int32_t at = 0; at < std::ssize(text); at = letters.back().bytes.end) {
    utf8proc_int32_t code = 0;
    const auto length = static_cast<int32_t>(utf8proc_iterate(
        reinterpret_cast<const uint8_t*>(text.data()) + at, std::ssize(text) - at, &code));
    letters.push_back(length > 0 ? Letter{static_cast<char32_t>(code), {at, at + length}}
                                 : Letter{0xFFFD, {at, at + broken_length(text.substr(at))}});
  }
  return letters;
}

bool is_space(char32_t letter) {
  return (letter >= '\t' && letter <= '\r') || letter == 0x85 ||
         utf8proc_category_string(static_cast<int32_t>(letter))[0] == 'Z';
}

Pattern::Pattern(std::string_view expression, bool is_literal) {
  int error = 0;
  PCRE2_SIZE position = 0;
  const uint32_t options =
      is_literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                    PCRE2_UTF | options, &error, &position, nullptr);
  if (code == nullptr)
    throw InputError("the pattern '{}' is wrong: {}", expression, pcre_message(error));
  code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
}

Pattern Pattern::of(const Description& part) {
  const Description& pattern = part.at("pattern");
  const bool is_literal = pattern.contains("String");
  return Pattern(pattern.at(is_literal ? "String" : "Regex").get<std::string>(), is_literal);
}

std::vector<Range> Pattern::matches_in(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::vector<Range> matches;
  for (size_t at = 0; at < text.size(); at = matches.back().end) {
    const int result = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) throw InputError("the tokenizer's pattern failed: {}", pcre_message(result));
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
    if (ends[0] < at || ends[1] <= ends[0]) break;
    matches.push_back({static_cast<int32_t>(ends[0]), static_cast<int32_t>(ends[1])});
  }
  return matches;
}

Piece Pattern::replace(const Piece& piece, std::string_view by) const {
  Piece result;
  int32_t at = 0;
  for (const Range match : matches_in(piece.text)) {
    result.add(piece, {at, match.start});
    result.add(by, piece.origins[match.end - 1]);
    at = match.end;
  }
  result.add(piece, {at, piece.size()});
  return result;
}

Piece to_byte_letters(const Piece& piece) {
  Piece result;
  for (int32_t at = 0; at < piece.size(); ++at)
    result.add(byte_letters.at(static_cast<uint8_t>(piece.text[at])), piece.origins[at]);
  return result;
}

std::string from_byte_letters(const std::string& token) {
  std::string bytes;
  for (const Letter& letter : letters_of(token)) {
    const ptrdiff_t byte = index_in(byte_letters, letter.code);
    // An added token is stored as it is.
    if (byte == std::ssize(byte_letters)) return token;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace headroom::tokenizing
