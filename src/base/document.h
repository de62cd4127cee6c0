// A Node holds YAML or JSON as a tree that remembers where each value stood, for errors to say.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

namespace headroom {

struct Node {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key;    // It is empty unless the parent is a map.
  std::string text;   // A scalar stays as typed, and its declared type gives it a meaning.
  std::string where;  // This is "file:line", or the flag that gave the value.
  std::vector<Node> children;

  // Returns the entry of this map with that key, or null.
  const Node* find(std::string_view child_key) const;
  // This is `find`, for which an entry whose value is null counts as missing.
  const Node* find_given(std::string_view child_key) const;
  // Fails unless this is a map, or null, with no other keys than these. `owner` names it in errors.
  void expect_keys(const Texts& valid, std::string_view owner) const;

  // Throws an InputError that starts with this node's place.
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw InputError("{}: {}", where, fmt::format(format, std::forward<Args>(args)...));
  }
};

// Returns the map's entry with this key, which it adds if it is missing. A null node becomes a map
// first. `where` is the place that asks for the entry.
Node& child_of(Node& map, const std::string& key, const std::string& where);

// These read one document of bounded size and depth. They throw an InputError with the line of a
// mistake, and take a key that is given twice for one.
Node parse_document(std::string_view text, const std::string& file_name);
Node load_document(const fs::path& path);

// Reads a value from the command line. It is YAML if it starts a list or a map or is "null", and
// plain text otherwise.
Node parse_value(const std::string& text, const std::string& origin);

// Returns YAML that `parse_document` reads back as the same values.
std::string dump_yaml(const Json& value);

// Reads a file that is strictly JSON, such as a configuration or an answer of another process.
Json load_json(const fs::path& path);

}  // namespace headroom
