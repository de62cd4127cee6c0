#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace headroom {

// Keys keep their order, so that a Record reads from the answer down to the details.
using Json = nlohmann::ordered_json;

inline constexpr int max_nesting = 64;

// `origin` names the text in errors.
Json parse_json(std::string_view text, std::string_view origin);

// Bytes that are not UTF-8, as file names may hold, become U+FFFD. A negative indent gives one
// line.
std::string dump_json(const Json& value, int indent = -1);

}  // namespace headroom
