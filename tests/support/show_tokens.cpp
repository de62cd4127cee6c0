// Usage: show_tokens TOKENIZER [CONFIG]. Each line of the input is a JSON list of a text, its pair
// or null, and the most tokens. Prints their tokens, and what those decode to.
#include <iostream>

#include "base/json.h"
#include "base/ranges.h"
#include "model/tokenizer/tokenizer.h"

int main(int argc, char** argv) try {
  using namespace headroom;
  if (argc < 2) return 2;
  const Tokenizer tokenizer(argv[1], argc > 2 ? argv[2] : "");
  for (std::string line; std::getline(std::cin, line);) {
    const Json asked = parse_json(line, "the input");
    std::optional<std::string_view> pair;
    if (asked[1].is_string()) pair = asked[1].get_ref<const std::string&>();
    const auto tokens = tokenizer.encode(asked[0].get<std::string>(), pair, asked[2]).tokens;
    const auto ids = collect(tokens, &Token::id);
    std::cout << dump_json({{"ids", ids},
                            {"types", collect(tokens, &Token::type)},
                            {"starts", collect(tokens, &Token::start)},
                            {"ends", collect(tokens, &Token::end)},
                            {"words", collect(tokens, &Token::word)},
                            {"text", tokenizer.decode(ids)},
                            {"whole_text", tokenizer.decode(ids, false)}})
              << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
