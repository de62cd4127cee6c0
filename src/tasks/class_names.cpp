#include "tasks/class_names.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/document.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/csv_reader.h"
#include "record/values.h"

namespace headroom {
namespace {

constexpr int64_t max_class_number = 1'000'000;

using NumberedNames = std::map<int64_t, std::string>;

std::optional<int64_t> class_number(std::string_view text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return {};
  const auto number = parse_integer(text);
  return number <= max_class_number ? number : std::nullopt;
}

// A list that counts from 1 without a gap only numbers its lines. With gaps, as in COCO's ids, the
// numbers are the outputs' own.
Texts in_output_order(const NumberedNames& numbered) {
  if (numbered.empty()) return {};
  const int64_t last = numbered.rbegin()->first;
  const int64_t first = numbered.begin()->first == 1 && last == std::ssize(numbered) ? 1 : 0;
  Texts names;
  for (int64_t number = first; number <= last; ++number) {
    const auto* found = find_value(numbered, number);
    names.push_back(found != nullptr ? *found : std::to_string(number));
  }
  return names;
}

std::string name_in(const Node& node) {
  // Keras lists each of ImageNet's classes as ["n01440764", "tench"].
  if (node.kind == Node::Kind::list && node.children.size() == 2)
    return name_in(node.children[0]) + " " + name_in(node.children[1]);
  if (const Node* name = node.find("name")) return name_in(*name);
  if (node.kind != Node::Kind::scalar) node.fail("a class name must be text");
  return std::string(trim_spaces(node.text));
}

Texts names_in_document(const Node& node) {
  // These are the keys of Ultralytics, transformers, timm and COCO, and those that people choose.
  for (const char* key :
       {"names", "id2label", "label_names", "categories", "class_names", "classes", "labels"}) {
    if (const Node* inner = node.find(key); inner != nullptr && !inner->children.empty())
      return names_in_document(*inner);
  }
  const bool has_ids = !node.children.empty() && node.children[0].find("id") != nullptr;
  if (node.kind == Node::Kind::list && !has_ids) {
    return collect(node.children, name_in);
  }
  const bool keys_are_numbers =
      all_of(node.children, [](const Node& child) { return class_number(child.key).has_value(); });
  NumberedNames numbered;
  for (const Node& child : node.children) {
    const Node* id = child.find("id");
    const auto number = class_number(id != nullptr      ? id->text
                                     : keys_are_numbers ? child.key
                                                        : child.text);
    if (!number) child.fail("this should be a list of class names, or a map of numbers to them");
    if (!numbered.emplace(*number, id != nullptr || keys_are_numbers ? name_in(child) : child.key)
             .second)
      child.fail("two classes have the number {}", *number);
  }
  return in_output_order(numbered);
}

std::string unquoted(std::string_view name) {
  name = trim_spaces(name);
  const std::string_view bare = name.ends_with(',') ? name.substr(0, name.size() - 1) : name;
  if (bare.size() < 3 || bare.front() != bare.back() || (bare[0] != '"' && bare[0] != '\''))
    return std::string(name);
  return replace_all(std::string(bare.substr(1, bare.size() - 2)), "\"\"", "\"");
}

// Reads "0 cat", "0: cat", "0,cat", "0. cat" or "cat,0".
std::optional<std::pair<int64_t, std::string>> numbered_line(std::string_view line,
                                                             bool number_leads) {
  if (!number_leads) {
    const size_t mark = line.find_last_of(",;:\t");
    const auto number = class_number(trim(line.substr(mark + 1)));
    if (mark == std::string_view::npos || !number) return {};
    return std::pair(*number, unquoted(line.substr(0, mark)));
  }
  const size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
  const auto number = class_number(line.substr(0, digits));
  std::string_view rest = trim_spaces(line.substr(digits));
  if (rest.find_first_of(",;:=") == 0 || rest.starts_with(". ") || rest.starts_with(") ") ||
      rest.starts_with("- "))
    rest.remove_prefix(1);
  if (!number || trim_spaces(rest).empty() || digits + rest.size() == line.size()) return {};
  return std::pair(*number, unquoted(rest));
}

// Names such as "1 star" and "2 stars", or "20 km/h" and "30 km/h", only look numbered: their
// numbers are sparse, or the words beside them repeat.
std::optional<Texts> names_by_number(std::span<const std::string> lines, bool number_leads) {
  NumberedNames numbered;
  std::set<std::string> distinct;
  for (const std::string& line : lines) {
    const auto entry = numbered_line(line, number_leads);
    if (!entry || !numbered.insert(*entry).second) return {};
    distinct.insert(entry->second);
  }
  if (numbered.size() < 2 || numbered.begin()->first > 1 ||
      2 * numbered.rbegin()->first > 3 * std::ssize(numbered) ||
      4 * distinct.size() <= 3 * numbered.size())
    return {};
  return in_output_order(numbered);
}

std::optional<size_t> titled_column(const Texts& row, const Texts& titles) {
  for (const std::string& title : titles) {
    const auto found = std::ranges::find(row, title, [](std::string_view cell) {
      return replace_all(replace_all(lower(trim_spaces(cell)), " ", ""), "_", "");
    });
    if (found != row.end()) return found - row.begin();
  }
  return {};
}

// Reads a table whose header names a column of class names. "label" may be a class itself, so a
// header without a column of numbers counts only at the top of a spreadsheet's file.
std::optional<Texts> names_in_table(const fs::path& path, char separator, bool needs_numbers) {
  CsvReader reader(path, separator);
  Texts row;
  std::optional<size_t> name;
  std::optional<size_t> id;
  for (int index = 0; !name; ++index) {
    if (index == max_rows_before_header || !reader.next(row)) return {};
    id = titled_column(row, {"id", "index", "number", "classid", "labelid", "categoryid"});
    if (id || (index == 0 && !needs_numbers)) {
      name = titled_column(row, {"name", "classname", "labelname", "displayname", "label", "class",
                                 "category", "names", "labels", "classes"});
    }
  }
  NumberedNames numbered;
  while (reader.next(row)) {
    row.resize(std::max({row.size(), *name + 1, id.value_or(0) + 1}));
    const auto number = id ? parse_integer(trim_spaces(row[*id])) : std::ssize(numbered);
    if (!(number >= 0 && number <= max_class_number) || row[*name].empty())
      throw InputError("{}: this row lacks a class's number or its name", reader.where());
    if (!numbered.emplace(*number, trim_spaces(row[*name])).second)
      throw InputError("{}: two classes have the number {}", reader.where(), *number);
  }
  return in_output_order(numbered);
}

Texts names_in_lines(std::string text, bool is_table) {
  std::ranges::replace(text, '\r', '\n');
  Texts lines;
  for (const std::string& line : split(text, '\n')) {
    const std::string_view content = trim_spaces(line);
    // A lone # is a class of character recognition, and no comment.
    const bool has_text =
        !content.starts_with("# ") && content.find_first_not_of(",;") != std::string_view::npos;
    if (has_text || (content.size() == 1 && !is_table)) lines.emplace_back(content);
  }
  if (lines.empty()) return {};
  for (const bool number_leads : {true, false}) {
    if (auto names = names_by_number(lines, number_leads)) return *names;
  }
  if (lines.size() == 1) lines = split(lines[0], contains(lines[0], ";") ? ';' : ',');
  const bool has_bullets = all_of(lines, [](auto& line) { return line.starts_with("- "); });
  for (std::string& line : lines)
    line = unquoted(std::string_view(line).substr(has_bullets ? 2 : 0));
  return lines;
}

bool starts_as_document(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('[') && !text.starts_with('{')) return false;
  // A plain list may start with a class such as [blank].
  return trim(text.substr(1)).find_first_of("\"'{[0123456789") == 0;
}

}  // namespace

Texts load_class_names(const fs::path& path) {
  const std::string bytes = read_file(path, 16 * mebibyte);
  const std::string text(without_bom(bytes));
  if (text.find('\0') != std::string::npos)
    throw InputError("{} is not UTF-8 text; save it as that", path.string());
  const std::string extension = extension_of(path);
  const bool is_document = extension == ".json" || extension == ".yaml" || extension == ".yml" ||
                           starts_as_document(text);
  const bool is_spreadsheet = extension == ".csv" || extension == ".tsv";
  std::optional<Texts> table;
  // A plain list may have a quote mark for a class, which no reader of CSV would take.
  if (!is_document && (is_spreadsheet || !contains(text, "\""))) {
    for (const char separator : {',', ';', '\t', '|'}) {
      if (!table) table = names_in_table(path, separator, true);
    }
  }
  // A title above a table could pass for the header of a lone column, so that is tried last.
  for (const char separator : {',', ';', '\t'}) {
    if (!table && !is_document && is_spreadsheet) table = names_in_table(path, separator, false);
  }
  const Texts names = table         ? *table
                      : is_document ? names_in_document(parse_document(text, path.string()))
                                    : names_in_lines(text, is_spreadsheet);
  if (names.empty()) throw InputError("{} holds no class names", path.string());
  return names;
}

ParameterSpecs class_name_parameters() {
  using enum ValueType;
  return {{"class_names", list_of(text),
           "The names of the classes, in the order of the model's outputs.", Json::array()},
          {"class_names_file", location,
           "A file that holds class_names, such as one with a name on each line."}};
}

bool lacks_class_names(const Parameters& parameters) {
  return parameters.declares("class_names") && parameters.get<Json>("class_names").empty() &&
         !parameters.has("class_names_file");
}

Texts given_class_names(const Parameters& parameters) {
  if (const Text file = parameters.find<std::string>("class_names_file"))
    return load_class_names(*file);
  return parameters.get<Texts>("class_names");
}

}  // namespace headroom
