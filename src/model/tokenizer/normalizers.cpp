#include <utf8proc.h>

#include <array>
#include <cstring>
#include <span>

#include "base/error.h"
#include "base/resource/digest.h"
#include "model/tokenizer/steps.h"

namespace headroom::tokenizing {
namespace {

utf8proc_category_t category_of(char32_t letter) {
  return utf8proc_category(static_cast<int32_t>(letter));
}

// `change` takes a character and its origin, and adds what becomes of it to a piece.
Piece map_letters(const Piece& piece, auto change) {
  Piece result;
  result.origins.reserve(piece.origins.size());
  for (const Letter& letter : letters_of(piece.text))
    change(letter.code, piece.origins[letter.bytes.start], result);
  return result;
}

// Calls `visit` with each run of characters that a reader takes for one, and with its bytes.
void for_each_grapheme(const Piece& piece, auto visit) {
  const std::vector<Letter> letters = letters_of(piece.text);
  utf8proc_int32_t state = 0;
  for (size_t first = 0, end = 1; end <= letters.size(); ++end) {
    if (end < letters.size() &&
        !utf8proc_grapheme_break_stateful(static_cast<int32_t>(letters[end - 1].code),
                                          static_cast<int32_t>(letters[end].code), &state))
      continue;
    visit(std::span(letters).subspan(first, end - first),
          Range{letters[first].bytes.start, letters[end - 1].bytes.end});
    first = end;
  }
}

// Each new character takes the origin of the old one at its position, or of the last.
void add_replacement(const Piece& piece, std::span<const Letter> old, std::string_view text,
                     Piece& result) {
  size_t index = 0;
  for (const Letter& letter : letters_of(text))
    result.add(letter.code, piece.origins[old[std::min(index++, old.size() - 1)].bytes.start]);
}

Piece to_normal_form(const Piece& piece, int form) {
  if (all_of(piece.text, [](char byte) { return static_cast<uint8_t>(byte) < 0x80; })) return piece;
  const auto options = static_cast<utf8proc_option_t>(form | UTF8PROC_STABLE);
  Piece result;
  for_each_grapheme(piece, [&](std::span<const Letter> letters, Range bytes) {
    utf8proc_uint8_t* made = nullptr;
    const auto size = utf8proc_map(reinterpret_cast<const uint8_t*>(piece.view(bytes).data()),
                                   bytes.end - bytes.start, &made, options);
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(made, std::free);
    ensure(size >= 0, "UTF-8 in a tokenizer");
    const std::string_view text(reinterpret_cast<char*>(made), size);
    if (columns_of(text) <= letters.size()) return add_replacement(piece, letters, text, result);
    // A character is the origin of all that it decomposes into.
    std::vector<Letter> expanded;
    for (const Letter& letter : letters) {
      expanded.insert(
          expanded.end(),
          utf8proc_decompose_char(static_cast<int32_t>(letter.code), nullptr, 0, options, nullptr),
          letter);
    }
    add_replacement(piece, expanded, text, result);
  });
  return result;
}

Piece to_lower_case(const Piece& piece) {
  return map_letters(piece, [](char32_t letter, Range origin, Piece& result) {
    result.add(utf8proc_tolower(static_cast<int32_t>(letter)), origin);
    // The Turkish capital I keeps its dot.
    if (letter == U'\u0130') result.add(U'\u0307', origin);
  });
}

Piece without_accents(const Piece& piece) {
  return map_letters(to_normal_form(piece, UTF8PROC_DECOMPOSE),
                     [](char32_t letter, Range origin, Piece& result) {
                       if (category_of(letter) != UTF8PROC_CATEGORY_MN) result.add(letter, origin);
                     });
}

bool is_chinese(char32_t letter) {
  constexpr std::array<std::array<char32_t, 2>, 7> ranges = {{{0x3400, 0x4DBF},
                                                              {0x4E00, 0x9FFF},
                                                              {0xF900, 0xFAFF},
                                                              {0x20000, 0x2A6DF},
                                                              {0x2A700, 0x2B81F},
                                                              {0x2B920, 0x2CEAF},
                                                              {0x2F800, 0x2FA1F}}};
  return any_of(ranges, [&](auto range) { return letter >= range[0] && letter <= range[1]; });
}

bool is_unprintable(char32_t letter) {
  constexpr std::array kinds = {UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CF, UTF8PROC_CATEGORY_CO};
  return letter == 0xFFFD || (letter != '\t' && letter != '\n' && letter != '\r' &&
                              contains(kinds, category_of(letter)));
}

Normalizer bert_normalizer(const Description& step) {
  const bool cleans = setting(step, "clean_text", true);
  const bool splits_chinese = setting(step, "handle_chinese_chars", true);
  const bool lowers = setting(step, "lowercase", true);
  const bool strips = setting(step, "strip_accents", lowers);
  return [=](const Piece& given) {
    Piece piece = map_letters(given, [&](char32_t letter, Range origin, Piece& result) {
      if (cleans && is_unprintable(letter)) return;
      const bool stands_alone = splits_chinese && is_chinese(letter);
      if (stands_alone) result.add(" ", origin);
      result.add(cleans && is_space(letter) ? U' ' : letter, origin);
      if (stands_alone) result.add(" ", origin);
    });
    if (strips) piece = without_accents(piece);
    return lowers ? to_lower_case(piece) : piece;
  };
}

// SentencePiece stores its replacements as a double-array trie, followed by their texts.
class CharacterMap {
 public:
  explicit CharacterMap(const std::string& base64) {
    const std::string bytes = from_base64(base64);
    const auto size = std::ssize(bytes);
    uint32_t trie_size = 0;
    std::memcpy(&trie_size, bytes.data(), std::min(sizeof trie_size, bytes.size()));
    if (trie_size < 4 || int64_t{trie_size} + 4 > size)
      throw InputError("its character map is damaged");
    units_.resize(trie_size / 4);
    std::memcpy(units_.data(), bytes.data() + 4, units_.size() * 4);
    texts_ = bytes.substr(4 + trie_size);
  }

  Piece operator()(const Piece& piece) const {
    Piece result;
    const auto replace = [&](std::span<const Letter> letters, Range bytes) {
      const auto found = find(piece.view(bytes));
      if (found) add_replacement(piece, letters, *found, result);
      return found.has_value();
    };
    for_each_grapheme(piece, [&](std::span<const Letter> letters, Range bytes) {
      if (bytes.end - bytes.start < 6 && replace(letters, bytes)) return;
      for (const Letter& letter : letters) {
        if (!replace({&letter, 1}, letter.bytes)) result.add(piece, letter.bytes);
      }
    });
    return result;
  }

 private:
  // Returns the replacement for the shortest start of `key` that has one.
  std::optional<std::string_view> find(std::string_view key) const {
    const auto unit_at = [&](uint32_t index) { return index < units_.size() ? units_[index] : 0; };
    const auto offset_of = [](uint32_t unit) { return (unit >> 10) << ((unit & 0x200) >> 6); };
    uint32_t node = offset_of(units_[0]);
    for (const char letter : key) {
      const auto byte = static_cast<uint8_t>(letter);
      const uint32_t unit = unit_at(node ^ byte);
      if (byte == 0 || (unit & 0x800000FF) != byte) break;
      node ^= byte ^ offset_of(unit);
      if ((unit & 0x100) != 0)
        return texts_.c_str() + std::min<size_t>(unit_at(node) & 0x7FFFFFFF, texts_.size());
    }
    return {};
  }

  std::vector<uint32_t> units_;
  std::string texts_;
};

Normalizer replacing(Pattern pattern, std::string by) {
  return [pattern = std::move(pattern), by = std::move(by)](const Piece& piece) {
    return pattern.replace(piece, by);
  };
}

}  // namespace

Normalizer make_normalizer(const Description& step) {
  const auto type = step.at("type").get<std::string>();
  if (type == "BertNormalizer") return bert_normalizer(step);
  if (type == "Lowercase") return to_lower_case;
  if (type == "ByteLevel") return to_byte_letters;
  if (type == "Replace") return replacing(Pattern::of(step), step.at("content"));
  if (type == "Precompiled") return CharacterMap(step.at("precompiled_charsmap"));
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    const int form = (type.ends_with('C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                     (contains(type, "K") ? UTF8PROC_COMPAT : 0);
    return [form](const Piece& piece) { return to_normal_form(piece, form); };
  }
  if (type == "StripAccents") return replacing(Pattern(R"(\p{M}+)"), "");
  if (type == "Strip") {
    return replacing(
        Pattern(fmt::format("{}|{}", setting(step, "strip_left", true) ? R"(\A\s+)" : "",
                            setting(step, "strip_right", true) ? R"((?<!\s)\s++\z)" : "")),
        "");
  }
  if (type == "Nmt") {
    return [drop = Pattern(R"([\x01-\x08\x0B\x0E-\x1F\x7F\x{8F}\x{9F}])"),
            blank = Pattern(
                R"([\t\n\f\r\x{1680}\x{200B}-\x{200F}\x{2028}\x{2029}\x{2581}\x{FEFF}\x{FFFD}])")](
               const Piece& piece) { return blank.replace(drop.replace(piece, ""), " "); };
  }
  if (type == "Prepend") {
    return [prefix = step.at("prepend").get<std::string>()](const Piece& piece) {
      return piece.after(prefix);
    };
  }
  throw InputError("Headroom does not know the normalizer {}", type);
}

}  // namespace headroom::tokenizing
