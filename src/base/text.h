// Small string helpers that the standard library lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ranges.h"

namespace headroom {

using Texts = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
Texts split(std::string_view text, char separator);
// Splits at runs of white space.
Texts words(std::string_view text);
std::string join(const Texts& parts, std::string_view separator = ", ");
std::string replace_all(std::string text, std::string_view part, std::string_view by);
std::string_view without_bom(std::string_view text);
// Returns the number of characters in UTF-8 text.
size_t columns_of(std::string_view text);

// The whole text must be the number, which must be finite. The locale plays no part.
std::optional<double> parse_number(std::string_view text);
// This also takes "3.0" and "1e4".
std::optional<int64_t> parse_integer(std::string_view text);

// Returns the candidate that the fewest edits lead to, or "" if there are none.
std::string nearest(std::string_view word, const Texts& candidates);

// Control characters become spaces, so that users' text cannot steer a terminal.
std::string one_line(std::string_view text);

}  // namespace headroom
