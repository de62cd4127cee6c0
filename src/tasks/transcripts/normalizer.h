// Makes transcripts uniform, so that only the words that were misheard count as errors.
#pragma once

#include "base/text.h"

namespace headroom {

inline constexpr const char* english_normalizer = "english";
inline constexpr const char* basic_normalizer = "basic";
inline constexpr const char* no_normalizer = "none";

// Returns the words of a text under the normalizer of this name. docs/internals/method.md has the
// rules of each.
Texts normalized_words(std::string_view text, std::string_view normalizer);

// Bytes that are not UTF-8 each become the replacement character.
std::u32string characters_of(std::string_view text);

}  // namespace headroom
