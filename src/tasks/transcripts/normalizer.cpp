#include "tasks/transcripts/normalizer.h"

#include <utf8proc.h>

#include "base/unicode.h"

namespace headroom {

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
  if (normalizer == no_normalizer) return words(text);
  std::string plain = folded(text);
  std::ranges::replace_if(plain, [](unsigned char byte) { return std::ispunct(byte) != 0; }, ' ');
  return words(plain);
}

}  // namespace headroom
