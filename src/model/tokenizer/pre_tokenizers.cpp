#include "base/error.h"
#include "model/tokenizer/steps.h"

namespace headroom::tokenizing {
namespace {

// This says what becomes of the delimiters at which a piece is split.
enum class Behavior { removed, isolated, merged_with_previous, merged_with_next, contiguous };

Behavior behavior_of(const Description& step) {
  const Texts names = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"};
  const auto name = setting<std::string>(step, "behavior", "Isolated");
  if (!contains(names, name)) throw InputError("Headroom does not know the behavior {}", name);
  return static_cast<Behavior>(index_in(names, name));
}

struct Splitter {
  Pattern pattern;
  Behavior behavior = Behavior::isolated;
  // The delimiters are what the pattern does not match.
  bool is_inverted = false;

  void operator()(const Piece& piece, std::vector<Piece>& words) const {
    Range word;
    bool was_delimiter = false;
    const auto end_word = [&] {
      if (word.end > word.start) words.push_back(piece.slice(word));
      word.start = word.end;
    };
    const auto reach = [&](int32_t end, bool is_delimiter) {
      if (end == word.end) return;
      if (!joins(was_delimiter, is_delimiter)) end_word();
      word.end = end;
      if (is_delimiter && behavior == Behavior::removed) word.start = end;
      was_delimiter = is_delimiter;
    };
    for (const Range match : pattern.matches_in(piece.text)) {
      reach(match.start, is_inverted);
      reach(match.end, !is_inverted);
    }
    reach(piece.size(), is_inverted);
    end_word();
  }

  bool joins(bool was_delimiter, bool is_delimiter) const {
    return (behavior == Behavior::contiguous && was_delimiter == is_delimiter) ||
           (behavior == Behavior::merged_with_previous && !was_delimiter && is_delimiter) ||
           (behavior == Behavior::merged_with_next && was_delimiter && !is_delimiter);
  }
};

Splitter words_like(std::string_view expression) {
  return {Pattern(expression), Behavior::removed, true};
}

PreTokenizer byte_level(const Description& step) {
  const Splitter split{
      Pattern(setting(step, "use_regex", true)
                  ? R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)"
                  : "(?s).+")};
  return [split, adds_space = setting(step, "add_prefix_space", true)](const Piece& piece,
                                                                       std::vector<Piece>& words) {
    const size_t first = words.size();
    split(adds_space && !piece.text.starts_with(' ') ? piece.after(" ") : piece, words);
    for (size_t i = first; i < words.size(); ++i) words[i] = to_byte_letters(words[i]);
  };
}

PreTokenizer metaspace(const Description& step) {
  const auto mark = step.at("replacement").get<std::string>();
  const Splitter split{setting(step, "split", true) ? Pattern(mark, true) : Pattern("(?s).+"),
                       Behavior::merged_with_next};
  return [=, space = Pattern(" "), scheme = prepend_scheme(step)](const Piece& given,
                                                                  std::vector<Piece>& words) {
    const Piece piece = space.replace(given, mark);
    const bool is_marked = scheme == "always" || (scheme == "first" && given.origins[0].start == 0);
    split(is_marked && !piece.text.starts_with(mark) ? piece.after(mark) : piece, words);
  };
}

}  // namespace

PreTokenizer make_pre_tokenizer(const Description& step) {
  constexpr const char* punctuation = R"(\p{P}!-/:-@\[-`{-~)";
  constexpr const char* word_letters = R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D})";
  const auto type = step.at("type").get<std::string>();
  if (type == "BertPreTokenizer") return words_like(fmt::format(R"([^\s{0}]+|[{0}])", punctuation));
  if (type == "Whitespace") return words_like(fmt::format(R"([{0}]+|[^\s{0}]+)", word_letters));
  if (type == "WhitespaceSplit") return words_like(R"(\S+)");
  if (type == "ByteLevel") return byte_level(step);
  if (type == "Metaspace") return metaspace(step);
  if (type == "Punctuation")
    return Splitter{Pattern(fmt::format("[{}]", punctuation)), behavior_of(step)};
  if (type == "Digits")
    return Splitter{Pattern(setting(step, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)")};
  if (type == "CharDelimiterSplit")
    return Splitter{Pattern(step.at("delimiter").get<std::string>(), true), Behavior::removed};
  if (type == "Split")
    return Splitter{Pattern::of(step), behavior_of(step), setting(step, "invert", false)};
  throw InputError("Headroom does not know the pre-tokenizer {}", type);
}

}  // namespace headroom::tokenizing
