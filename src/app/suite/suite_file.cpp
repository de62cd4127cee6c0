#include "app/suite/suite_file.h"

#include <set>

#include "app/remote/address.h"
#include "base/resource/uri.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t max_rows = 1000;
constexpr size_t max_targets = 1000;

const std::string& text_of(const Node& node) {
  if (node.kind != Node::Kind::scalar || trim(node.text).empty())
    node.fail("'{}' takes a text", node.key);
  return node.text;
}

const std::vector<Node>& list_of(const Node& map, const char* key, const char* owner) {
  const Node* list = map.find_given(key);
  if (list == nullptr || list->kind != Node::Kind::list || list->children.empty())
    (list != nullptr ? *list : map).fail("{} needs a list of {}", owner, key);
  return list->children;
}

// Its key is a whole block, or what --set takes.
Override read_setting(const Node& setting) {
  if (!contains(setting.key, ".")) return {setting.key, {}, setting};
  Override override = parse_override(setting.key + "=null");
  override.value = setting;
  return override;
}

// Returns the entries of a map that may be left out. `example` shows one in the error.
std::span<const Node> entries_in(const Node& level, const char* key, const char* example) {
  const Node* map = level.find_given(key);
  if (map == nullptr) return {};
  if (map->kind != Node::Kind::map) map->fail("'{}' takes a map, as in {{{}}}", key, example);
  return map->children;
}

void add_settings(const Node& level, std::vector<Override>& overrides) {
  for (const Node& setting : entries_in(level, "set", "runtime.threads: 2"))
    overrides.push_back(read_setting(setting));
}

void add_axes(const Node& level, std::vector<Node>& axes) {
  for (const Node& axis : entries_in(level, "matrix", "benchmark.batch: [1, 4]")) {
    if (axis.kind != Node::Kind::list || axis.children.empty())
      axis.fail("in a matrix, '{}' takes a list of values", axis.key);
    std::erase_if(axes, [&](const Node& outer) { return outer.key == axis.key; });
    axes.push_back(axis);
  }
}

// A block goes by its type.
std::string label_of(const Node& value) {
  if (value.kind == Node::Kind::scalar) return value.text;
  if (const Node* type = value.find("type"); type != nullptr && value.children.size() == 1)
    return type->text;
  Texts parts;
  for (const Node& part : value.children) {
    const bool is_named =
        part.kind == Node::Kind::scalar && !part.key.empty() && part.key != "type";
    parts.push_back((is_named ? part.key + "=" : "") + label_of(part));
  }
  return parts.empty() ? "none" : join(parts, " ");
}

// As in "resnet50 (batch 4, threads 2)".
std::vector<RowSource> combinations_of(const RowSource& row) {
  std::vector<RowSource> all = {row};
  all[0].first_axis = row.overrides.size();
  for (const Node& axis : row.matrix) {
    if (all.size() * axis.children.size() > max_rows)
      axis.fail("a suite has at most {} rows", max_rows);
    std::vector<RowSource> wider;
    for (const RowSource& narrow : all) {
      for (Node value : axis.children) {
        value.key = axis.key;
        RowSource& one = wider.emplace_back(narrow);
        one.overrides.push_back(read_setting(value));
        one.name += fmt::format("{}{} {}{}", &axis == &row.matrix.front() ? " (" : ", ",
                                split(axis.key, '.').back(), label_of(value),
                                &axis == &row.matrix.back() ? ")" : "");
      }
    }
    all = std::move(wider);
  }
  return all;
}

// A single one stands for a list of one.
std::vector<Node> items_of(const Node& level, const char* key) {
  const Node* node = level.find_given(key);
  if (node == nullptr) return {};
  std::vector<Node> items = node->kind == Node::Kind::list ? node->children : std::vector{*node};
  if (items.size() > max_targets) node->fail("a suite has at most {} {}", max_targets, key);
  for (Node& item : items) item.key = key;
  return items;
}

Texts read_modes(const Node& level) {
  Texts modes;
  for (const Node& mode : items_of(level, "modes")) {
    if (contains(modes, text_of(mode))) mode.fail("the mode {} is named twice", mode.text);
    modes.push_back(mode.text);
  }
  return modes;
}

std::vector<SuiteTarget> read_targets(const Node& root) {
  std::vector<SuiteTarget> targets;
  for (const Node& node : items_of(root, "targets")) {
    const bool is_map = node.kind == Node::Kind::map;
    if (is_map) node.expect_keys({"host", "modes", "set"}, "a target");
    if (is_map && node.find_given("host") == nullptr) node.fail("a target needs a host");
    SuiteTarget target{text_of(is_map ? *node.find("host") : node), read_modes(node)};
    try {
      Address{target.host}.check();
    } catch (const InputError& error) {
      node.fail("{}", error.what());
    }
    if (contains(targets, target.host, &SuiteTarget::host))
      node.fail("the target {} is named twice", target.host);
    add_settings(node, target.overrides);
    targets.push_back(std::move(target));
  }
  return targets;
}

std::string locate(const Node& target, const fs::path& folder) {
  const std::string& text = text_of(target);
  const Resource resource = parse_resource(text);
  if (resource.is_remote() || contains(text, "://") || resource.path.is_absolute()) return text;
  return (folder / text).lexically_normal();
}

// The suite, a group and a row may each say these. The innermost wins.
RowSource inherit(RowSource row, const Node& level, const fs::path& folder) {
  if (const Node* target = level.find_given("scenario")) row.subject = locate(*target, folder);
  if (const Node* preset = level.find_given("preset")) {
    row.preset = text_of(*preset);
    row.overrides.push_back({"model_wrapper", {"type"}, *preset});
  }
  add_settings(level, row.overrides);
  add_axes(level, row.matrix);
  return row;
}

RowSource read_row(const RowSource& group, Node node, const fs::path& folder) {
  if (node.kind == Node::Kind::scalar) {
    node.key = "scenario";
    node = {.kind = Node::Kind::map, .where = node.where, .children = {node}};
  }
  node.expect_keys({"name", "scenario", "preset", "set", "matrix", "reference"}, "a row");
  RowSource row = inherit(group, node, folder);
  row.where = node.where;
  if (const Node* reference = node.find_given("reference")) row.reference = text_of(*reference);
  const bool is_server = contains(row.overrides, "server", &Override::block);
  if (row.subject.empty() && row.preset.empty() &&
      (!is_server || node.find_given("name") == nullptr))
    node.fail("a row needs {}", is_server ? "a name" : "a scenario or a preset");
  if (const Node* name = node.find_given("name")) {
    row.name = text_of(*name);
  } else if (row.preset.empty() || (node.find_given("scenario") && !node.find_given("preset"))) {
    row.name = fs::path(parse_resource(row.subject).display).stem();
  } else {
    row.name = row.preset;
  }
  return row;
}

// In a matrix, the reference is that row's own combination of the same values, if it has one.
std::string find_reference(const RowSource& row, const std::string& combination,
                           const std::vector<RowSource>& earlier, const Node& entry) {
  for (const std::string& name : {*row.reference + combination, *row.reference}) {
    if (any_of(earlier,
               [&](const RowSource& one) { return one.group == row.group && one.name == name; }))
      return name;
  }
  entry.fail("the reference '{}' is no earlier row of {}", *row.reference, row.group);
}

}  // namespace

bool is_suite_file(const std::string& subject) {
  if (!is_scenario_file(subject) || !fs::is_regular_file(subject)) return false;
  const Node root = load_document(subject);
  return root.find("groups") != nullptr || root.find("rows") != nullptr;
}

SuiteFile read_suite_file(const std::string& file) {
  const Node root = load_document(file);
  const fs::path folder = fs::path(file).parent_path();
  root.expect_keys(
      {"suite", "scenario", "preset", "set", "matrix", "groups", "rows", "targets", "modes"},
      "a suite");
  const Node* title = root.find_given("suite");
  SuiteFile suite{title != nullptr ? text_of(*title) : fs::path(file).stem().string(),
                  {},
                  read_targets(root),
                  read_modes(root)};
  std::set<std::pair<std::string, std::string>> names;
  const auto add_rows = [&](const RowSource& group, const std::vector<Node>& entries) {
    for (const Node& entry : entries) {
      const RowSource plain = read_row(group, entry, folder);
      for (RowSource& row : combinations_of(plain)) {
        if (row.reference)
          row.reference =
              find_reference(row, row.name.substr(plain.name.size()), suite.rows, entry);
        if (!names.emplace(row.group, row.name).second)
          entry.fail("{} has two rows called '{}'; give one a name", row.group, row.name);
        suite.rows.push_back(std::move(row));
      }
      if (suite.rows.size() > max_rows) entry.fail("a suite has at most {} rows", max_rows);
    }
  };
  const RowSource common = inherit({"Models"}, root, folder);
  if (root.find("rows") != nullptr) {
    add_rows(common, list_of(root, "rows", "a suite"));
    if (root.find_given("groups") == nullptr) return suite;
  }
  for (const Node& node : list_of(root, "groups", "a suite")) {
    node.expect_keys({"name", "scenario", "preset", "set", "matrix", "rows"}, "a group");
    if (node.find_given("name") == nullptr) node.fail("a group needs a name");
    RowSource group = inherit(common, node, folder);
    group.group = text_of(*node.find("name"));
    add_rows(group, list_of(node, "rows", "a group"));
  }
  return suite;
}

}  // namespace headroom
