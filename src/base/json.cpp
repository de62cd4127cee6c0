#include "base/json.h"

#include "base/error.h"

namespace headroom {
namespace {

// The parser itself does not recurse, but copying and printing a value do.
void check_nesting(const Json& value, int depth, std::string_view origin) {
  if (!value.is_structured()) return;
  if (depth >= max_nesting) throw InputError("{} nests deeper than {} levels", origin, max_nesting);
  for (const Json& child : value) check_nesting(child, depth + 1, origin);
}

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  try {
    Json value = Json::parse(text);
    check_nesting(value, 0, origin);
    return value;
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw InputError("{} is not valid JSON: {}", origin, reason.substr(reason.find("] ") + 2, 200));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace headroom
