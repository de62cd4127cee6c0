#pragma once

#include <string>

namespace headroom {

// Returns the American spelling of a word in lower case. It goes by rules and by the common stems,
// so a rare British word may stay as it is.
std::string american_spelling(std::string word);

}  // namespace headroom
