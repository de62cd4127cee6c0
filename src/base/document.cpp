#include "base/document.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

namespace headroom {
namespace {

constexpr size_t max_document_bytes = 4 * mebibyte;
// Both are counted with aliases expanded.
constexpr size_t max_values = 200'000;
constexpr size_t max_expanded_bytes = 16 * mebibyte;

constexpr std::string_view no_break_space = "\u00a0";
constexpr const char* no_break_advice =
    "it has a no-break space, as text from a web page does; type a plain space instead";

bool is_null_literal(std::string_view text) {
  return text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL";
}

// Builds the tree from libyaml's events, so that a limit stops the parser as soon as it is passed.
class YamlReader {
 public:
  YamlReader(std::string_view text, std::string origin, bool with_lines)
      : text_(text), origin_(std::move(origin)), with_lines_(with_lines) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(
        &parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
        text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Node read() {
    Node root{.where = origin_};
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      advance();
      Node document = read_value(0);
      if (document.kind == Node::Kind::null) continue;
      if (root.kind != Node::Kind::null)
        document.fail("a second document starts here; a file holds one");
      root = std::move(document);
    }
    return root;
  }

 private:
  std::string place(size_t line) const {
    return with_lines_ ? fmt::format("{}:{}", origin_, line + 1) : origin_;
  }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) refuse_syntax();
    return event_.type;
  }

  // libyaml's own words rarely name the mistakes that people make most.
  [[noreturn]] void refuse_syntax() const {
    const bool is_encoding = parser_.error == YAML_READER_ERROR;
    const size_t line = is_encoding
                            ? std::ranges::count(text_.substr(0, parser_.problem_offset), '\n')
                            : parser_.problem_mark.line;
    std::string cause = parser_.problem != nullptr ? parser_.problem : "it is too large";
    if (is_encoding) {
      cause += "; save it as UTF-8 text";
    } else if (contains(cause, "document start") || contains(cause, "stream start")) {
      cause = "something, such as a comma, follows the end of the document";
    } else if (trim(text_).starts_with("```")) {
      cause = "it starts with Markdown's ```; remove the lines with those";
    } else if (contains(cause, "Unicode character escape")) {
      cause += "; a pair of escapes needs strict JSON, with no trailing comma and no comment";
    } else if (contains(replace_all(std::string(text_), " ", ""), "\n//")) {
      cause += "; a comment starts with #, and not with //";
    } else if (contains(text_, "\n\t") && !trim(text_).starts_with('{')) {
      cause = "YAML is indented with spaces, and this file has tabs";
    } else if (contains(text_, no_break_space)) {
      cause = fmt::format("{}, and {}", cause, no_break_advice);
    }
    throw InputError("{}: not valid YAML or JSON: {}", place(line), cause);
  }

  void admit(const Node& node, int depth, const Node& blamed) {
    if (depth > max_nesting) blamed.fail("nests deeper than {} levels", max_nesting);
    if (++values_ > max_values) blamed.fail("holds more than {} values", max_values);
    bytes_ += node.key.size() + node.text.size();
    if (bytes_ > max_expanded_bytes) blamed.fail("its aliases expand to too much text");
    for (const Node& child : node.children) admit(child, depth + 1, blamed);
  }

  static std::string name_of(const yaml_char_t* anchor) {
    return anchor != nullptr ? reinterpret_cast<const char*>(anchor) : "";
  }

  // Reads the value that starts at the current event.
  Node read_value(int depth) {
    Node node{.where = place(event_.start_mark.line)};
    if (event_.type == YAML_ALIAS_EVENT) {
      const std::string name = name_of(event_.data.alias.anchor);
      const auto* found = find_value(anchors_, name);
      if (found == nullptr) node.fail("no value before this has the anchor '{}'", name);
      admit(*found, depth, node);
      return *found;
    }
    if (event_.type == YAML_SCALAR_EVENT) read_scalar(node);
    admit(node, depth, node);
    std::string anchor;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = name_of(event_.data.scalar.anchor);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = name_of(event_.data.sequence_start.anchor);
      node.kind = Node::Kind::list;
      while (advance() != YAML_SEQUENCE_END_EVENT) node.children.push_back(read_value(depth + 1));
    } else {
      anchor = name_of(event_.data.mapping_start.anchor);
      read_entries(depth, node);
    }
    if (anchor.empty()) return node;
    // The copy that an anchor keeps takes memory too.
    admit(node, depth, node);
    return anchors_[anchor] = std::move(node);
  }

  void read_scalar(Node& node) const {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    if (scalar.style == YAML_PLAIN_SCALAR_STYLE) {
      if (scalar.tag == nullptr && is_null_literal(text)) return;
      // YAML takes it for a letter, so a key would silently move, or swallow its value.
      if (text.starts_with(no_break_space) || text.ends_with(no_break_space) ||
          text.starts_with("-\u00a0") || contains(text, ":\u00a0"))
        node.fail("{}", no_break_advice);
    }
    node.kind = Node::Kind::scalar;
    node.text = text;
  }

  void read_entries(int depth, Node& map) {
    map.kind = Node::Kind::map;
    std::set<std::string> seen;
    std::vector<Node> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const Node key = read_value(depth + 1);
      if (key.kind != Node::Kind::scalar) key.fail("a key must be text");
      advance();
      Node child = read_value(depth + 1);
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

  std::string_view text_;
  std::string origin_;
  bool with_lines_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Node> anchors_;
  size_t values_ = 0;
  size_t bytes_ = 0;
};

// Builds the same tree from nlohmann's events.
class JsonReader final : public nlohmann::json_sax<Json> {
 public:
  JsonReader(std::string_view text, std::string origin, bool with_lines)
      : text_(text),
        stream_(std::string(text)),
        origin_(std::move(origin)),
        with_lines_(with_lines) {}

  // It returns nothing if the text is not JSON.
  std::optional<Node> read() {
    if (!Json::sax_parse(stream_, this)) return {};
    return std::move(open_[0].children.at(0));
  }

  bool null() override { return add(start(Node::Kind::null)); }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return scalar(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return scalar(text); }
  bool string(std::string& text) override { return scalar(text); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Node::Kind::map); }
  bool start_array(size_t /*size*/) override { return open(Node::Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  bool key(std::string& text) override {
    next_ = {.key = text, .where = place()};
    if (!keys_.back().insert(text).second) next_.fail("'{}' is given twice", text);
    return true;
  }

 private:
  // The parser may have read one character past a number, which is why the last is not counted.
  std::string place() {
    const auto read =
        static_cast<size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ + 1 < read; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return with_lines_ ? fmt::format("{}:{}", origin_, line_) : origin_;
  }

  Node start(Node::Kind kind) {
    Node node = std::exchange(next_, {});
    node.kind = kind;
    if (node.where.empty()) node.where = place();
    if (std::ssize(open_) > max_nesting + 1) node.fail("nests deeper than {} levels", max_nesting);
    if (++values_ > max_values) node.fail("holds more than {} values", max_values);
    return node;
  }

  bool add(Node node) {
    open_.back().children.push_back(std::move(node));
    return true;
  }

  bool scalar(std::string text) {
    Node node = start(Node::Kind::scalar);
    node.text = std::move(text);
    return add(std::move(node));
  }

  bool open(Node::Kind kind) {
    open_.push_back(start(kind));
    keys_.emplace_back();
    return true;
  }

  bool close() {
    Node node = std::move(open_.back());
    open_.pop_back();
    keys_.pop_back();
    return add(std::move(node));
  }

  std::string_view text_;
  std::istringstream stream_;
  std::string origin_;
  bool with_lines_;
  size_t counted_ = 0;
  size_t line_ = 1;
  size_t values_ = 0;
  // The first holds the document, and the others are the lists and maps that have not ended.
  std::vector<Node> open_ = std::vector<Node>(1);
  std::vector<std::set<std::string>> keys_;
  Node next_;
};

// JSON has its own parser, since libyaml refuses the pairs of escapes that JSON writes beyond
// U+FFFF, as yaml-cpp does. The extension cannot choose, because a .json file may have YAML's
// trailing commas and comments.
Node read_document(std::string_view text, const std::string& origin, bool with_lines) {
  if (auto json = JsonReader(text, origin, with_lines).read()) return std::move(*json);
  return YamlReader(text, origin, with_lines).read();
}

class YamlWriter {
 public:
  YamlWriter() {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    const auto append = [](void* text, unsigned char* bytes, size_t size) {
      static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &text_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;
  ~YamlWriter() { yaml_emitter_delete(&emitter_); }

  std::string write(const Json& value) {
    emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
    write_value(value);
    emit(yaml_document_end_event_initialize, 1);
    emit(yaml_stream_end_event_initialize);
    return text_;
  }

 private:
  template <typename Initialize, typename... Details>
  void emit(Initialize initialize, Details... details) {
    yaml_event_t event{};
    if (initialize(&event, details...) == 0 || yaml_emitter_emit(&emitter_, &event) == 0)
      throw InputError("YAML cannot hold a name that is not UTF-8");
  }

  void write_value(const Json& value) {
    if (value.is_object()) {
      emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE);
      for (const auto& item : value.items()) {
        write_value(item.key());
        write_value(item.value());
      }
      emit(yaml_mapping_end_event_initialize);
    } else if (value.is_array()) {
      const bool is_short = value.empty() || !value[0].is_object();
      emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1,
           is_short ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
      for (const Json& item : value) write_value(item);
      emit(yaml_sequence_end_event_initialize);
    } else {
      std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      const bool needs_quotes =
          value.is_string() && (is_null_literal(text) || contains(text, no_break_space));
      emit(yaml_scalar_event_initialize, nullptr, nullptr,
           reinterpret_cast<yaml_char_t*>(text.data()), static_cast<int>(text.size()), 1, 1,
           needs_quotes ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  std::string text_;
};

}  // namespace

const Node* Node::find(std::string_view child_key) const {
  const auto* found = find_in(children, child_key, &Node::key);
  return kind == Kind::map && found != nullptr ? found : nullptr;
}

const Node* Node::find_given(std::string_view child_key) const {
  const Node* child = find(child_key);
  return child != nullptr && child->kind != Kind::null ? child : nullptr;
}

void Node::expect_keys(const Texts& valid, std::string_view owner) const {
  if (kind != Kind::map && kind != Kind::null) fail("{} must be a map of keys to values", owner);
  for (const Node& child : children) {
    if (contains(valid, child.key)) continue;
    if (valid.empty()) child.fail("unknown key '{}': {} takes none", child.key, owner);
    child.fail("unknown key '{}' in {}; the nearest valid key is '{}'", child.key, owner,
               nearest(child.key, valid));
  }
}

Node& child_of(Node& map, const std::string& key, const std::string& where) {
  if (map.kind == Node::Kind::null) map.kind = Node::Kind::map;
  if (map.kind != Node::Kind::map) map.fail("'{}' must be a map for {} to apply", map.key, where);
  auto* found = find_in(map.children, key, &Node::key);
  return found != nullptr ? *found : map.children.emplace_back(Node{.key = key, .where = where});
}

Node parse_document(std::string_view text, const std::string& file_name) {
  return read_document(text, file_name, true);
}

Node load_document(const fs::path& path) {
  return parse_document(read_file(path, max_document_bytes), path.string());
}

Json load_json(const fs::path& path) {
  return parse_json(without_bom(read_file(path, 16 * mebibyte)), path.string());
}

Node parse_value(const std::string& text, const std::string& origin) {
  if (text.starts_with('[') || text.starts_with('{') || text == "null") {
    return read_document(text, origin, false);
  }
  return {.kind = Node::Kind::scalar, .text = text, .where = origin};
}

std::string dump_yaml(const Json& value) { return YamlWriter().write(value); }

}  // namespace headroom
