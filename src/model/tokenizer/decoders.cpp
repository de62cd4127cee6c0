#include <array>

#include "base/error.h"
#include "base/unicode.h"
#include "model/tokenizer/steps.h"

namespace headroom::tokenizing {
namespace {

// `change` takes a token and whether it is the first and the last, and returns its new text.
TokenDecoder for_each_token(const auto& change) {
  return [change](Texts& tokens) {
    for (size_t i = 0; i < tokens.size(); ++i)
      tokens[i] = change(std::move(tokens[i]), i == 0, i + 1 == tokens.size());
  };
}

// Removes the spaces that splitting put before English punctuation and contractions.
std::string cleaned_up(std::string text) {
  constexpr std::array<std::array<const char*, 2>, 11> changes = {{{" .", "."},
                                                                   {" ?", "?"},
                                                                   {" !", "!"},
                                                                   {" ,", ","},
                                                                   {" ' ", "'"},
                                                                   {" n't", "n't"},
                                                                   {" 'm", "'m"},
                                                                   {" do not", " don't"},
                                                                   {" 's", "'s"},
                                                                   {" 've", "'ve"},
                                                                   {" 're", "'re"}}};
  for (const auto& [part, by] : changes) text = replace_all(std::move(text), part, by);
  return text;
}

void join_bytes(Texts& tokens) {
  std::string bytes;
  for (const std::string& token : tokens) bytes += from_byte_letters(token);
  Piece whole;
  for (const Letter& letter : letters_of(bytes)) whole.add(letter.code, {});
  tokens = {whole.text};
}

// Joins the tokens that stand for single bytes, such as <0x0A>.
void join_fallback_bytes(Texts& tokens) {
  Texts joined;
  std::string bytes;
  const auto flush = [&] {
    if (!is_utf8(bytes)) {
      joined.insert(joined.end(), bytes.size(), "\uFFFD");
    } else if (!bytes.empty()) {
      joined.push_back(bytes);
    }
    bytes.clear();
  };
  for (const std::string& token : tokens) {
    if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
        token.find_first_not_of("0123456789ABCDEFabcdef", 3) == 5) {
      bytes += static_cast<char>(std::stoi(token.substr(3, 2), nullptr, 16));
      continue;
    }
    flush();
    joined.push_back(token);
  }
  flush();
  tokens = joined;
}

TokenDecoder word_piece_decoder(const Description& step) {
  return for_each_token(
      [prefix = step.at("prefix").get<std::string>(), cleans = setting(step, "cleanup", true)](
          std::string token, bool is_first, bool) {
        if (!is_first)
          token = token.starts_with(prefix) ? token.substr(prefix.size()) : " " + token;
        return cleans ? cleaned_up(token) : token;
      });
}

TokenDecoder strip_decoder(const Description& step) {
  return for_each_token([mark = step.at("content").get<std::string>(),
                         start = setting(step, "start", 0),
                         stop = setting(step, "stop", 0)](std::string token, bool, bool) {
    for (int i = 0; i < start && token.starts_with(mark); ++i) token.erase(0, mark.size());
    for (int i = 0; i < stop && token.ends_with(mark); ++i)
      token.resize(token.size() - mark.size());
    return token;
  });
}

// Returns a text of the step that is to be replaced, which therefore cannot be empty.
std::string mark_in(const Description& step, const char* key) {
  auto mark = step.at(key).get<std::string>();
  if (mark.empty()) throw InputError("its decoder has an empty {}", key);
  return mark;
}

}  // namespace

TokenDecoder make_token_decoder(const Description& step) {
  const auto type = step.at("type").get<std::string>();
  if (type == "ByteLevel") return join_bytes;
  if (type == "ByteFallback") return join_fallback_bytes;
  if (type == "WordPiece") return word_piece_decoder(step);
  if (type == "Strip") return strip_decoder(step);
  if (type == "Fuse") return [](Texts& tokens) { tokens = {join(tokens, "")}; };
  if (type == "Replace") {
    return for_each_token([pattern = Pattern::of(step), by = step.at("content").get<std::string>()](
                              const std::string& token, bool, bool) {
      return pattern.replace(Piece::of(token), by).text;
    });
  }
  if (type == "Metaspace") {
    return for_each_token(
        [mark = mark_in(step, "replacement"), is_marked = prepend_scheme(step) != "never"](
            const std::string& token, bool is_first, bool) {
          return replace_all(token, mark, is_first && is_marked ? "" : " ");
        });
  }
  if (type == "BPEDecoder") {
    return for_each_token(
        [suffix = mark_in(step, "suffix")](const std::string& token, bool, bool is_last) {
          return replace_all(token, suffix, is_last ? "" : " ");
        });
  }
  throw InputError("Headroom does not know the decoder {}", type);
}

}  // namespace headroom::tokenizing
