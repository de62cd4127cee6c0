#include "core/document.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "core/json.h"
#include "core/text.h"

namespace headroom {
namespace {

constexpr size_t max_document_bytes = 4 * mebibyte;
// Both are counted with aliases expanded.
constexpr size_t max_values = 200'000;
constexpr size_t max_expanded_bytes = 16 * mebibyte;

class Converter {
 public:
  Converter(std::string origin, bool with_lines)
      : origin_(std::move(origin)), with_lines_(with_lines) {}

  std::string place(const YAML::Mark& mark) const {
    return with_lines_ && mark.line >= 0 ? fmt::format("{}:{}", origin_, mark.line + 1) : origin_;
  }

  Node convert(const YAML::Node& yaml, int depth) {
    Node node;
    node.where = place(yaml.Mark());
    if (depth > max_nesting) node.fail("nests deeper than {} levels", max_nesting);
    if (++values_ > max_values) node.fail("holds more than {} values", max_values);
    if (yaml.IsScalar()) {
      node.kind = Node::Kind::scalar;
      node.text = yaml.Scalar();
      bytes_ += node.text.size();
      if (bytes_ > max_expanded_bytes) node.fail("its aliases expand to too much text");
    } else if (yaml.IsSequence()) {
      node.kind = Node::Kind::list;
      for (const auto& item : yaml) node.children.push_back(convert(item, depth + 1));
    } else if (yaml.IsMap()) {
      node.kind = Node::Kind::map;
      convert_entries(yaml, depth, node);
    }
    return node;
  }

 private:
  void convert_entries(const YAML::Node& yaml, int depth, Node& map) {
    std::set<std::string> seen;
    std::vector<Node> merged;
    for (const auto& entry : yaml) {
      const Node key = convert(entry.first, depth + 1);
      if (key.kind != Node::Kind::scalar) key.fail("a key must be text");
      Node child = convert(entry.second, depth + 1);
      child.key = key.text;
      child.where = key.where;
      if (child.key == "<<") {
        merged = child.kind == Node::Kind::list ? child.children : std::vector{child};
        continue;
      }
      if (!seen.insert(child.key).second) child.fail("'{}' is given twice", child.key);
      map.children.push_back(std::move(child));
    }
    for (const Node& source : merged) {
      if (source.kind != Node::Kind::map) source.fail("'<<' merges only maps");
      for (const Node& child : source.children) {
        if (seen.insert(child.key).second) map.children.push_back(child);
      }
    }
  }

  std::string origin_;
  bool with_lines_;
  size_t values_ = 0;
  size_t bytes_ = 0;
};

// JSON writes a character past U+FFFF as a pair of escapes, the one thing in it that is not YAML.
std::string join_surrogates(const std::string& text) {
  constexpr size_t pair_size = 12;
  std::string joined;
  for (size_t at = 0; at < text.size();) {
    const bool is_pair = text[at] == '\\' && lower(text.substr(at, 4)) >= "\\ud8" &&
                         lower(text.substr(at, 4)) <= "\\udb";
    const size_t size = is_pair ? pair_size : 1 + static_cast<size_t>(text[at] == '\\');
    const std::string part = text.substr(at, size);
    joined += is_pair ? Json::parse('"' + part + '"').get<std::string>() : part;
    at += size;
  }
  return joined;
}

// Text copied from a web page has no-break spaces where YAML needs plain ones, and yaml-cpp does
// not take a lone carriage return for a line's end.
std::string plain_spacing(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::string(text);  // UTF-16
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool separates = plain.empty() || contains("\n :-,", {&plain.back(), 1});
    if (separates && text.substr(at, 2) == "\xC2\xA0") {
      plain += ' ';
      ++at;
    } else if (text.substr(at, 2) != "\r\n") {
      plain += text[at] == '\r' ? '\n' : text[at];
    }
  }
  return plain;
}

Node parse(std::string_view text, Converter converter) {
  try {
    auto documents = YAML::LoadAll(Json::accept(text) ? join_surrogates(std::string(text))
                                                      : plain_spacing(text));
    std::vector<Node> nodes;
    for (const auto& document : documents) {
      if (!document.IsNull()) nodes.push_back(converter.convert(document, 0));
    }
    if (nodes.size() > 1) nodes[1].fail("a second document starts here; a file holds one");
    return nodes.empty() ? converter.convert({}, 0) : std::move(nodes[0]);
  } catch (const YAML::DeepRecursion& error) {
    throw InputError("{}: nests deeper than {} levels", converter.place(error.mark), max_nesting);
  } catch (const YAML::Exception& error) {
    const bool has_tabs = contains(text, "\n\t") && !trim(text).starts_with('{');
    throw InputError("{}: not valid YAML or JSON: {}", converter.place(error.mark),
                     has_tabs ? "YAML is indented with spaces, and this file has tabs" : error.msg);
  }
}

}  // namespace

const Node* Node::find(std::string_view child_key) const {
  const auto found = std::ranges::find(children, child_key, &Node::key);
  return kind == Kind::map && found != children.end() ? &*found : nullptr;
}

void Node::expect_keys(const std::vector<std::string>& valid, std::string_view owner) const {
  if (kind != Kind::map && kind != Kind::null) fail("{} must be a map of keys to values", owner);
  for (const Node& child : children) {
    if (std::ranges::count(valid, child.key) > 0) continue;
    if (valid.empty()) child.fail("unknown key '{}': {} takes none", child.key, owner);
    child.fail("unknown key '{}' in {}; the nearest valid key is '{}'", child.key, owner,
               nearest(child.key, valid));
  }
}

Node parse_document(std::string_view text, const std::string& file_name) {
  return parse(text, Converter(file_name, true));
}

Node load_document(const fs::path& path) {
  return parse_document(read_file(path, max_document_bytes), path.string());
}

Node parse_value(const std::string& text, const std::string& origin) {
  if (text.starts_with('[') || text.starts_with('{') || text == "null") {
    return parse(text, Converter(origin, false));
  }
  return {.kind = Node::Kind::scalar, .text = text, .where = origin};
}

}  // namespace headroom
