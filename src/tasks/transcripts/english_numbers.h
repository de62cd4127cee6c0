#pragma once

#include "base/text.h"

namespace headroom {

// Returns the words of a text in lower case, with each number in one form however it was written:
// "twenty first" is "21st", "one oh one" is "101", and "two dollars and five cents" is "$2.05".
Texts with_numbers_as_digits(std::string_view text);

}  // namespace headroom
