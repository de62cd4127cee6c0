#include "tasks/transcripts/normalizer.h"

#include <utf8proc.h>

#include <array>

#include "base/unicode.h"
#include "tasks/transcripts/english_numbers.h"
#include "tasks/transcripts/english_spelling.h"

namespace headroom {
namespace {

using Replacement = std::pair<std::string_view, std::string_view>;

// Each of these is replaced where it is a whole word.
constexpr auto short_forms = std::to_array<Replacement>(
    {{"won't", "will not"},      {"can't", "can not"},     {"let's", "let us"},
     {"ain't", "aint"},          {"y'all", "you all"},     {"wanna", "want to"},
     {"gotta", "got to"},        {"gonna", "going to"},    {"i'ma", "i am going to"},
     {"imma", "i am going to"},  {"woulda", "would have"}, {"coulda", "could have"},
     {"shoulda", "should have"}, {"ma'am", "madam"},       {"ald", "alderman"},
     {"assoc", "associate"},     {"asst", "assistant"},    {"capt", "captain"},
     {"col", "colonel"},         {"dr", "doctor"},         {"esq", "esquire"},
     {"gen", "general"},         {"gov", "governor"},      {"hon", "honorable"},
     {"jr", "junior"},           {"lt", "lieutenant"},     {"mr", "mister"},
     {"mrs", "missus"},          {"pres", "president"},    {"prof", "professor"},
     {"rep", "representative"},  {"rev", "reverend"},      {"sen", "senator"},
     {"sr", "senior"},           {"st", "saint"}});

// Each of these is replaced where it ends a word, and the more particular ones come first.
constexpr auto contractions = std::to_array<Replacement>({{"'d been", " had been"},
                                                          {"'d gone", " had gone"},
                                                          {"'d done", " had done"},
                                                          {"'s been", " has been"},
                                                          {"'s gone", " has gone"},
                                                          {"'s got", " has got"},
                                                          {"n't", " not"},
                                                          {"'t", " not"},
                                                          {"'re", " are"},
                                                          {"'s", " is"},
                                                          {"'d", " would"},
                                                          {"'ll", " will"},
                                                          {"'ve", " have"},
                                                          {"'m", " am"}});

// Unicode does not take these letters apart. The last three are typographic apostrophes.
constexpr auto plain_letters = std::to_array<Replacement>({{"æ", "ae"},
                                                           {"œ", "oe"},
                                                           {"ø", "o"},
                                                           {"đ", "d"},
                                                           {"ð", "d"},
                                                           {"þ", "th"},
                                                           {"ł", "l"},
                                                           {"’", "'"},
                                                           {"‘", "'"},
                                                           {"ʼ", "'"}});

bool is_digit_at(std::string_view text, size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

bool is_word_at(std::string_view text, size_t at) {
  return is_digit_at(text, at) ||
         (at < text.size() && ((text[at] >= 'a' && text[at] <= 'z') || (text[at] & 0x80) != 0));
}

std::string replace_endings(std::string_view text, const Replacement& replacement, bool is_whole) {
  const auto [from, to] = replacement;
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, std::max(at + 1, done))) {
    if (is_word_at(text, at + from.size()) || (is_whole && is_word_at(text, at - 1))) continue;
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return result.append(text, done);
}

// Transcribers put noises and remarks between brackets.
std::string without_asides(std::string text) {
  for (const auto& [opening, closing] : {std::pair("<[", ">]"), {"(", ")"}}) {
    for (size_t start = 0; (start = text.find_first_of(opening, start)) != std::string::npos;) {
      const size_t end = text.find_first_of(closing, start);
      if (end == std::string::npos) break;
      text.erase(start, end + 1 - start);
    }
  }
  return text;
}

std::string as_utf8(const std::u32string& characters) {
  std::string text;
  for (const char32_t character : characters) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<int32_t>(character),
                                                                    bytes.data()));
  }
  return text;
}

// Turns punctuation, symbols and every kind of space into plain spaces, but for those in `kept`.
std::string without_symbols(std::string_view text, std::u32string_view kept = {}) {
  std::u32string characters = characters_of(text);
  for (char32_t& character : characters) {
    const char kind = *utf8proc_category_string(static_cast<int32_t>(character));
    if ((kind == 'P' || kind == 'S' || kind == 'Z') && kept.find(character) == std::u32string::npos)
      character = ' ';
  }
  return as_utf8(characters);
}

std::string without_accents(std::string_view text) {
  std::u32string plain;
  for (const char32_t character : characters_of(text)) {
    // No character comes apart into more than 18.
    std::array<utf8proc_int32_t, 18> parts{};
    const auto count = utf8proc_decompose_char(
        static_cast<int32_t>(character), parts.data(), std::ssize(parts),
        static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK), nullptr);
    plain.append(parts.begin(), parts.begin() + std::clamp<ptrdiff_t>(count, 0, std::ssize(parts)));
  }
  std::string result = as_utf8(plain);
  for (const auto& [from, to] : plain_letters) result = replace_all(std::move(result), from, to);
  return result;
}

// A comma stays out of "1,000", and a full stop stays only in front of a digit.
std::string keep_numbers_whole(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',' && is_digit_at(text, i - 1) && is_digit_at(text, i + 1)) continue;
    result += text[i] == '.' && !is_digit_at(text, i + 1) ? ' ' : text[i];
  }
  return result;
}

Texts english_words(std::string text) {
  text = without_symbols(keep_numbers_whole(without_accents(text)), U".%$¢€£',-");
  for (const char* filler : {"hmm", "mhm", "mm", "mmm", "uh", "um"})
    text = replace_endings(text, {filler, ""}, true);
  // Some corpora write "john 's".
  text = replace_all(join(words(text), " "), " '", "'");
  for (const Replacement& form : short_forms) text = replace_endings(text, form, true);
  for (const Replacement& form : contractions) text = replace_endings(text, form, false);
  Texts result;
  for (const std::string& word : with_numbers_as_digits(without_symbols(text, U".%$¢€£"))) {
    // Those signs mean something only beside a number.
    const bool has_digit = word.find_first_of("0123456789") != std::string::npos;
    append(result,
           has_digit ? Texts{word} : collect(words(without_symbols(word)), american_spelling));
  }
  return result;
}

}  // namespace

std::u32string characters_of(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    utf8proc_int32_t letter = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &letter);
    characters.push_back(size > 0 ? letter : 0xFFFD);
    text.remove_prefix(std::max<ptrdiff_t>(size, 1));
  }
  return characters;
}

Texts normalized_words(std::string_view text, std::string_view normalizer) {
  const std::string valid = as_utf8(characters_of(text));
  if (normalizer == no_normalizer) return words(valid);
  std::string plain = without_asides(folded(valid));
  return normalizer == english_normalizer ? english_words(std::move(plain))
                                          : words(without_symbols(plain));
}

}  // namespace headroom
