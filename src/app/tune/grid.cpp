#include <set>

#include "app/kenning/vocabulary.h"
#include "app/tune/space.h"
#include "base/text.h"
#include "optimize/optimizers.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

constexpr const char* grid_key = "optimization_parameters";
constexpr size_t max_combinations = 4096;

struct Choice {
  Node node;
  std::string label;
};

using Choices = std::vector<Choice>;

void limit(size_t count, const Node& where) {
  if (count > max_combinations) where.fail("a grid has at most {} combinations", max_combinations);
}

std::string text_of(const Node& value) {
  Texts items;
  for (const Node& item : value.children) items.push_back(text_of(item));
  return value.kind == Node::Kind::null ? "null" : value.text + join(items, "+");
}

std::string type_in(const Node& block) {
  const Node* type = block.find("type");
  return type != nullptr ? kenning::short_type(*type) : "";
}

// Returns each choice with each option, which `put` places in a copy of the choice's node.
Choices combine(const Choices& choices, const Choices& options, const Node& where,
                const char* separator, const std::function<void(Node&, const Node&)>& put) {
  limit(choices.size() * options.size(), where);
  Choices all;
  for (const Choice& choice : choices) {
    for (const Choice& option : options) {
      Choice& next = all.emplace_back(choice);
      put(next.node, option.node);
      next.label += (next.label.empty() || option.label.empty() ? "" : separator) + option.label;
    }
  }
  return all;
}

// Returns one block for each combination of its parameters' values.
Choices expand(const Node& block) {
  block.expect_keys({"type", "parameters"}, "a block of a grid");
  Choices choices = {{block, type_in(block)}};
  const Node* parameters = block.find("parameters");
  for (size_t i = 0; parameters != nullptr && i < parameters->children.size(); ++i) {
    const Node& values = parameters->children[i];
    if (values.kind != Node::Kind::list) continue;
    if (values.children.empty()) values.fail("{} lists no value to try", values.key);
    Choices options;
    for (const Node& value : values.children)
      options.push_back(
          {value, values.children.size() > 1 ? values.key + "=" + text_of(value) : ""});
    choices = combine(choices, options, values, " ", [&](Node& one, const Node& value) {
      (child_of(one, "parameters", one.where).children[i] = value).key = values.key;
    });
  }
  return choices;
}

Choices alternatives(const Node& blocks) {
  if (blocks.kind != Node::Kind::list) return expand(blocks);
  Choices all;
  for (const Node& block : blocks.children) {
    append(all, expand(block));
    limit(all.size(), blocks);
  }
  return all;
}

// Any of the optimizers may be left out, though not all. Their order stays.
Choices chains(const Node& blocks) {
  Choices all = {{{.kind = Node::Kind::list, .where = blocks.where}, ""}};
  for (const Node& block : blocks.children) {
    const Choices options = expand(block);
    limit(all.size() * (options.size() + 1), block);
    const auto extend = [](Node& chain, const Node& optimizer) {
      chain.children.push_back(optimizer);
    };
    append(all, combine(all, options, block, ", ", extend));
  }
  return {all.begin() + 1, all.end()};
}

// A runtime goes only with the chains that end in its format.
bool fits(const Node& root) {
  const Node* chain = root.find("optimizers");
  const Node* runtime = root.find("runtime");
  if (chain == nullptr || chain->children.empty() || runtime == nullptr) return true;
  const auto* last = find_in(optimizer_types(), type_in(chain->children.back()), &BlockType::name);
  const auto* runs = find_in(runtime_types(), type_in(*runtime), &BlockType::name);
  return last == nullptr || runs == nullptr || last->format == runs->format;
}

Goal read_goal(const Parameters& settings, const Node& where) {
  const std::string metric = settings.get<std::string>("metric");
  const Text key = kenning::record_key_of(metric);
  if (!key && !contains(metric, ".")) {
    throw MachineError(
        "{}: Headroom does not support the metric {}; name a key of the Record, such as "
        "timing.p99_ms",
        where.where, metric);
  }
  return {key.value_or(metric), settings.get<std::string>("policy") == "max"};
}

Parameters read_settings(const Node& node) {
  using enum ValueType;
  return read_parameters(
      {{"strategy", text, "", one_of({"grid_search"})},
       {"optimizable", list_of(text), "",
        Constraint{.choices = {"model_wrapper", "dataset", "optimizers", "runtime", "benchmark",
                               "protocol"},
                   .required = true}},
       {"metric", text, "", mandatory()},
       {"policy", text, "", Constraint{.choices = {"min", "max"}, .required = true}}},
      node, grid_key);
}

}  // namespace

std::optional<Grid> load_grid(const std::string& target, const std::vector<Override>& overrides,
                              Machine& machine) {
  if (!is_scenario_file(target)) return {};
  Node root = load_document(target);
  if (root.find_given(grid_key) == nullptr) return {};
  const Node described = *root.find(grid_key);
  const Parameters settings = read_settings(described);
  std::erase_if(root.children, [](const Node& child) { return child.key == grid_key; });

  Choices whole = {{root, ""}};
  const Texts keys = settings.find<Texts>("optimizable").value_or(Texts());
  for (size_t i = 0; i < root.children.size(); ++i) {
    const Node& blocks = root.children[i];
    if (!contains(keys, blocks.key)) continue;
    const Choices options = blocks.key == "optimizers" ? chains(blocks) : alternatives(blocks);
    whole = combine(whole, options, blocks, ", ", [&](Node& one, const Node& option) {
      (one.children[i] = option).key = blocks.key;
    });
  }
  for (const std::string& key : keys) {
    if (root.find(key) == nullptr) described.fail("{} is optimizable, but the file has none", key);
  }

  Grid grid{{}, read_goal(settings, described)};
  std::set<std::string> names;
  for (const Choice& choice : whole) {
    if (!fits(choice.node)) continue;
    std::string name = choice.label;
    for (int copy = 2; !names.insert(name).second; ++copy)
      name = fmt::format("{} ({})", choice.label, copy);
    grid.variants.push_back(
        {name, name, name, load_scenario(target, overrides, machine, &choice.node)});
  }
  if (grid.variants.empty())
    described.fail("no runtime of the grid opens what its optimizers make");
  return grid;
}

}  // namespace headroom
