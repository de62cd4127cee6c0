#include "app/scenario/source.h"

#include <ranges>

#include "app/kenning/types.h"
#include "app/kenning/vocabulary.h"
#include "app/scenario/limits.h"
#include "base/resource/uri.h"
#include "base/secrets.h"

namespace headroom {
namespace {

using kenning::short_type;

const BlockType& find_type(const BlockKind& kind, const Node& node) {
  const std::string name = short_type(node);
  if (const BlockType* type = kind.find(name)) return *type;
  kenning::refuse_unsupported_type(kind.key, node);
  node.fail("unknown {} type '{}'; the nearest is '{}'", kind.key, node.text,
            nearest(name, collect(kind.types, &BlockType::name)));
}

Texts top_level_keys() {
  Texts keys = {"optimization_parameters", "$schema"};
  for (const BlockKind& kind : block_kinds()) keys.push_back(kind.key);
  for (const Node& key : kenning::vocabulary("unsupported_keys").children) keys.push_back(key.text);
  return keys;
}

void check_optimizers(const Node& list) {
  if (list.kind != Node::Kind::null && list.kind != Node::Kind::list && !is_auto(list))
    list.fail("optimizers must be a list, or auto");
  for (const Node& optimizer : list.children)
    optimizer.expect_keys({"type", "parameters"}, "an optimizer");
}

// By its position, by its type, or else the last that has the parameter. A position leaves `path`.
Node& pick_optimizer(Node& list, const Override& override, Texts& path) {
  check_optimizers(list);
  const Node& value = override.value;
  if (const auto index = parse_integer(path[0]); index && path.size() == 2) {
    if (*index < 0 || *index >= std::ssize(list.children))
      value.fail("the scenario has {} optimizer(s), counted from 0", list.children.size());
    const std::string rest = path[1];
    path = {rest.substr(0, rest.find('.'))};
    if (contains(rest, ".")) path.push_back(rest.substr(rest.find('.') + 1));
    return list.children[*index];
  }
  for (Node& node : std::views::reverse(list.children)) {
    const Node* named = node.find("type");
    const BlockType* type =
        named != nullptr ? block_kind("optimizers").find(short_type(*named)) : nullptr;
    if (type != nullptr &&
        (override.block == "optimizers" ? contains(block_kind("optimizers").parameters_of(*type),
                                                   path[0], &ParameterSpec::name)
                                        : type->name == override.block))
      return node;
  }
  if (override.block != "optimizers") value.fail("the scenario has no {}", override.block);
  if (list.children.empty()) value.fail("the scenario has no optimizer; add one with --optimize");
  return list.children.back();
}

}  // namespace

bool is_auto(const Node& optimizers) {
  return optimizers.kind == Node::Kind::scalar && optimizers.text == auto_optimizers;
}

bool names_server(const std::string& target) {
  return is_scenario_file(target) && kenning::has_network_protocol(load_document(target));
}

bool is_flow(const Node& root) {
  return root.find("nodes") != nullptr ? root.find("format_version") == nullptr
                                       : root.kind == Node::Kind::list && !root.children.empty() &&
                                             root.children[0].kind == Node::Kind::map;
}

Override parse_override(const std::string& text) {
  const size_t equals = text.find('=');
  Texts path = split(trim(text.substr(0, equals)), '.');
  if (path.size() > 2 && path[1] == "parameters") path.erase(path.begin() + 1);
  if (equals != std::string::npos && path == Texts{"optimizers"})
    return {path[0], {}, parse_value(text.substr(equals + 1), "--set optimizers")};
  if (equals == std::string::npos || path.size() < 2) {
    throw InputError("--set takes block.parameter=value, as in runtime.threads=2, not '{}'",
                     redact(text));
  }
  Override override{
      path[0], {path[1]}, parse_value(text.substr(equals + 1), "--set " + join(path, "."))};
  // The keys of a map may hold dots themselves.
  if (path.size() > 2) override.path.push_back(join({path.begin() + 2, path.end()}, "."));
  return override;
}

ScenarioSource::ScenarioSource(const std::string& file, const std::vector<Override>& overrides,
                               const Node* content)
    : file_(file), root_(content != nullptr ? *content : Node{.where = "the command line"}) {
  if (content == nullptr && !file.empty()) root_ = load_document(file);
  if (is_flow(root_)) root_.fail("this is a flow, not a scenario; `headroom flow` runs those");
  if (root_.find("format_version") != nullptr)
    root_.fail("this is a result, not a scenario; `headroom report` reads those");
  if (root_.find("groups") != nullptr)
    root_.fail("this is a suite, not a scenario; only `headroom run` and `check` take one");
  root_.expect_keys(top_level_keys(), "a scenario");
  if (has("optimization_parameters"))
    root_.find("optimization_parameters")->fail("this is a grid to search; use `headroom tune`");
  for (const Override& override : overrides) apply(override);
  root_.expect_keys(top_level_keys(), "a scenario");
  for (const BlockKind& kind : block_kinds()) {
    const Node* block = root_.find(kind.key);
    if (block != nullptr && kind.key == "optimizers") check_optimizers(*block);
    if (block != nullptr && kind.key != "optimizers")
      block->expect_keys({"type", "parameters"}, kind.key);
  }
}

void ScenarioSource::apply(const Override& override) {
  // `load_scenario` expands a flag's shorthand, and `auto`, before it reads the optimizers.
  if (override.block.starts_with("--")) return;
  const std::string& where = override.value.where;
  const bool of_optimizer =
      override.block == "optimizers" || block_kind("optimizers").find(override.block) != nullptr;
  Texts path = override.path;
  Node* target = &child_of(root_, of_optimizer ? "optimizers" : override.block, where);
  if (of_optimizer && !path.empty() && is_auto(*target)) return;
  if (of_optimizer && !path.empty()) target = &pick_optimizer(*target, override, path);
  if (!path.empty() && path[0] != "type") target = &child_of(*target, "parameters", where);
  for (const std::string& step : path) target = &child_of(*target, step, where);
  if (override.block == "benchmark" && path == Texts{"require"})
    return add_limits(*target, override.value);
  const std::string key = target->key;
  *target = override.value;
  target->key = key;
}

std::span<const Node> ScenarioSource::optimizers() const {
  return has("optimizers") ? root_.find("optimizers")->children : std::span<const Node>();
}

bool ScenarioSource::names_type(const std::string& key) const {
  return has(key) && root_.find(key)->find_given("type") != nullptr;
}

bool ScenarioSource::was_cleared(const std::string& key, const std::string& parameter) const {
  const Node* parameters = has(key) ? root_.find(key)->find("parameters") : nullptr;
  const Node* node = parameters != nullptr ? parameters->find(parameter) : nullptr;
  return node != nullptr && node->kind == Node::Kind::null && node->where.starts_with("--");
}

std::optional<Node> ScenarioSource::given_location(const std::string& key,
                                                   const std::string& parameter) const {
  if (given(key, parameter) == nullptr) return {};
  Node node = *given(key, parameter);
  if (node.kind != Node::Kind::scalar) node.fail("{} takes: path or URI", parameter);
  anchor(node);
  return node;
}

bool ScenarioSource::has(const std::string& key) const { return root_.find_given(key) != nullptr; }

const Node* ScenarioSource::given(const std::string& key, const std::string& parameter) const {
  const Node* parameters = has(key) ? root_.find(key)->find("parameters") : nullptr;
  return parameters != nullptr ? parameters->find_given(parameter) : nullptr;
}

// A relative path is beside the scenario or suite that names it if it exists there, and else from
// the working directory.
void ScenarioSource::anchor(Node& value) const {
  for (Node& child : value.children) anchor(child);
  if (value.kind != Node::Kind::scalar) return;
  Resource resource;
  try {
    resource = parse_resource(value.text);
  } catch (const InputError& error) {
    value.fail("{}", error.what());
  }
  const std::string file = value.where.substr(0, value.where.rfind(':'));
  const bool from_file = file != value.where && (file == file_ || is_scenario_file(file));
  if (!from_file || resource.is_remote() || resource.path.is_absolute() || resource.path.empty())
    return;
  const fs::path beside = (fs::path(file).parent_path() / resource.path).lexically_normal();
  if (fs::exists(beside))
    value.text = beside.string() + (resource.sha256.empty() ? "" : "#sha256=" + resource.sha256);
}

Block ScenarioSource::read(const std::string& key, Texts& notes,
                           const std::string& fallback_type) const {
  return read(key, has(key) ? *root_.find(key) : Node{.where = root_.where}, notes, fallback_type);
}

Block ScenarioSource::read(const std::string& key, const Node& block, Texts& notes,
                           const std::string& fallback_type) const {
  const BlockKind& kind = block_kind(key);
  Node type_name{.text = kind.default_type.empty() ? fallback_type : kind.default_type,
                 .where = block.where};
  if (const Node* named = block.find_given("type")) type_name = *named;
  if (type_name.text.empty())
    block.fail("the {} needs a type, such as {}", key, kind.types[0]->name);
  return read_as(kind, find_type(kind, type_name), block, notes);
}

Node ScenarioSource::parameters_in(const BlockKind& kind, const BlockType& type,
                                   const Node& block) const {
  Node values =
      block.find("parameters") != nullptr ? *block.find("parameters") : Node{.where = block.where};
  const ParameterSpecs specs = kind.parameters_of(type);
  for (Node& value : values.children) {
    const auto* spec = find_in(specs, value.key, &ParameterSpec::name);
    if (spec != nullptr && spec->type == ValueType::location) anchor(value);
  }
  return values;
}

Block ScenarioSource::read_as(const BlockKind& kind, const BlockType& type, const Node& block,
                              Texts& notes) const {
  Block read = kenning::read_block(kind.key, type, parameters_in(kind, type, block), notes);
  const auto& wrappers = kenning::wrapper_types();
  const auto* wrapper = find_in(wrappers, type.name, &BlockType::name);
  return wrapper != nullptr ? wrapper->translate(read.parameters) : read;
}

void ScenarioSource::apply_aliases(Scenario& scenario) {
  std::map<std::string, kenning::ReadBlock> blocks;
  const auto add = [&](const std::string& key, Block& block) {
    const BlockKind& kind = block_kind(key);
    const BlockType* type = kind.find(block.type);
    blocks[key] = {type, &block, has(key) ? parameters_in(kind, *type, *root_.find(key)) : Node()};
  };
  if (scenario.dataset) add("dataset", *scenario.dataset);
  add("model_wrapper", scenario.model_wrapper);
  add("runtime", scenario.runtime);
  add("benchmark", scenario.benchmark);
  add("report", scenario.report);
  set_by_aliases_ = kenning::apply_aliases_between(blocks, scenario.notes);
}

bool ScenarioSource::is_chosen(const std::string& key, const std::string& parameter) const {
  return given(key, parameter) != nullptr || contains(set_by_aliases_, key + "." + parameter);
}

}  // namespace headroom
