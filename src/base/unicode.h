#pragma once

#include <string>
#include <string_view>

namespace headroom {

// Returns a form in which two spellings of one name are equal. It ignores case, whether accents are
// composed (macOS splits them), the kind of space, and characters that do not show. Bytes that are
// not UTF-8 are returned as they are.
std::string folded(std::string_view name);

// Removes white space at both ends, with the no-break and other spaces of Unicode.
std::string_view trim_spaces(std::string_view text);

bool is_utf8(std::string_view text);

}  // namespace headroom
