#include "app/flow/node_entry.h"

#include "app/kenning/types.h"
#include "app/kenning/vocabulary.h"
#include "app/scenario/shorthand.h"
#include "app/scenario/source.h"
#include "base/text.h"
#include "data/dataset.h"
#include "optimize/machine.h"
#include "optimize/optimizers.h"
#include "optimize/runtime_choice.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

constexpr size_t max_name_length = 64;
// As many as a scene with a few people has.
constexpr int random_objects = 5;

bool is_model_block(const std::string& key) {
  return contains(model_blocks, key) || contains(optimizer_types(), key, &BlockType::name);
}

const BlockType& type_in(const Node& entry) {
  if (entry.find_given("type") == nullptr) entry.fail("a node needs a type, such as Camera");
  const Node& given = *entry.find("type");
  const std::string name = kenning::short_type(given);
  if (const BlockType* type = node_kind().find(name)) return *type;
  if (block_kind("model_wrapper").find(name) != nullptr)
    given.fail("{} is a preset: name it in the model_wrapper of a {}", name, runner_type);
  given.fail("unknown node type '{}'; the nearest is '{}'", given.text,
             nearest(name, collect(node_kind().types, &BlockType::name)));
}

std::string usual_name(const NodeEntry& entry) {
  const Node* wrapper = entry.parameter("model_wrapper");
  const bool names_preset = wrapper != nullptr && wrapper->find_given("type") != nullptr;
  return names_preset ? kenning::short_type(*wrapper->find("type")) : type_in(entry.text).name;
}

// The node holds one name, a list of them, or a map from ports to names.
std::vector<Node> names_in(const Node* node) {
  if (node == nullptr) return {};
  std::vector<Node> names = node->kind == Node::Kind::scalar ? std::vector{*node} : node->children;
  for (const Node& name : names) {
    if (name.kind != Node::Kind::scalar) name.fail("{} holds names", node->key);
  }
  return names;
}

// Moves the blocks out of the parameters.
Node take_blocks(Node& entry, const Texts& keys, Node content) {
  Node& parameters = child_of(entry, "parameters", entry.where);
  content.where = entry.where;
  for (const std::string& key : keys) {
    if (const Node* block = parameters.find_given(key))
      child_of(content, key, entry.where) = *block;
  }
  std::erase_if(parameters.children, [&](const Node& child) { return contains(keys, child.key); });
  return content;
}

// Stored flows have these parameters under the names that they had when only people were cropped.
void migrate_crop_parameters(Node& entry) {
  std::vector<Node>& parameters = child_of(entry, "parameters", entry.where).children;
  for (const auto& [stored, present] :
       {std::pair("people_threshold", "crop_threshold"), {"max_people", "max_crops"}}) {
    if (contains(parameters, present, &Node::key))
      std::erase_if(parameters, [old = stored](const Node& one) { return one.key == old; });
    if (Node* parameter = find_in(parameters, stored, &Node::key)) parameter->key = present;
  }
}

// Replaces a data provider or an output collector by the node that does its job.
void translate_node(FileNode& node) {
  const auto& types = kenning::node_types();
  const auto* type = find_in(types, node.plan.block.type, &BlockType::name);
  if (type == nullptr) return;
  node.blame([&] { node.plan.block = type->translate(node.plan.block.parameters); });
  node.plan.only_results = type->collects;
}

// Tells whether the user has left it to Headroom how a model runs on a GPU.
bool is_left_open(const ScenarioSource& source, const Scenario& scenario, Machine& machine) {
  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  const auto is_chosen = [&](const ParameterSpec& spec) {
    return spec.name != "threads" && spec.name != "cuda_graph" &&
           source.is_chosen("runtime", spec.name);
  };
  return scenario.device.is_cuda() && scenario.optimizers.empty() &&
         source.root().find("optimizers") == nullptr && !source.names_type("runtime") &&
         none_of(runtime.parameters, is_chosen) && !is_machine_code(scenario.model_format) &&
         gains_from_auto(scenario.runtime) && machine.accelerator().gpu;
}

void read_model(const NodeEntry& entry, Node content, const ModelDefaults& defaults,
                FileNode& node) {
  if (content.find("model_wrapper") == nullptr)
    entry.text.fail("a {} needs a model_wrapper", runner_type);
  kenning::drop_open_batch(content);
  std::vector<Override> overrides;
  if (defaults.device) overrides.push_back({"benchmark", {"device"}, *defaults.device});
  for (const char* key : {"device", "batch"}) {
    if (const Node* value = entry.parameter(key)) overrides.push_back({"benchmark", {key}, *value});
  }
  append(overrides, defaults.overrides);
  append(overrides, entry.overrides);

  const auto load = [&] {
    return load_scenario(defaults.path, overrides, defaults.machine, &content, /*is_served=*/true);
  };
  Scenario& scenario = node.scenario.emplace(load());
  if (scenario.model_wrapper.type == bare_model_preset) {
    overrides.push_back({"model_wrapper",
                         {"type"},
                         {Node::Kind::scalar, "", served_bare_preset, entry.text.where}});
    scenario = load();
  }
  const ScenarioSource source(defaults.path, overrides, &content);
  if (is_left_open(source, scenario, defaults.machine)) {
    overrides.push_back(chain_override({auto_optimizers}, entry.text.where));
    scenario = load();
  }
  if (entry.parameter("priority") != nullptr) node.given.insert("priority");
  const Json usual = preset_block(scenario.model_wrapper.type).parameters.json();
  for (const char* key : {"score_threshold", "top_k"}) {
    // A wrapper that became this preset may have set it.
    const bool is_changed =
        scenario.model_wrapper.parameters.json().value(key, Json()) != usual.value(key, Json());
    if (is_changed || source.given("model_wrapper", key) != nullptr) node.given.insert(key);
  }
  if (!node.plan.block.parameters.get<bool>("or_stand_in") || has_random_weights(scenario)) return;
  overrides.push_back(
      {"model_wrapper", {"stand_in"}, {Node::Kind::scalar, "", "true", entry.text.where}});
  node.stand_in = load();
}

Block read_dataset(const NodeEntry& entry, const Node& content, const std::string& path,
                   Texts& notes) {
  const ScenarioSource source(path, entry.overrides, &content);
  if (!source.has("dataset")) entry.text.fail("a DatasetSource needs a dataset");
  Block dataset = source.read("dataset", notes);
  const DatasetType& type = type_of(dataset_types(), dataset);
  if (!type.read || type.values.empty())
    entry.text.fail("{} has no samples that a flow can take", dataset.type);
  return dataset;
}

void suit_thresholds(FileNode& node, Number wanted, Number faintest, Parameters& wrapper) {
  const auto is_open = [&](const char* key) {
    return wrapper.declares(key) && !node.given.contains(key);
  };
  if (wrapper.find<bool>("random_weights") == true) {
    if (is_open("top_k")) wrapper.set("top_k", random_objects);
  } else if (is_open("score_threshold") && wrapper.has("score_threshold") &&
             wrapper.find_if_declared<double>("draw_threshold")) {
    const double least = std::min(wrapper.get<double>("draw_threshold"), wanted.value_or(1));
    const auto usual = wrapper.get<double>("score_threshold");
    const double shown = std::max(least, usual);
    // A Score must see all that `run` does, and a tracker fainter objects, which the others are not
    // shown.
    const double decoded = node.plan.is_scored ? usual : std::min(shown, faintest.value_or(1));
    if (decoded < shown) node.plan.shown_threshold = shown;
    wrapper.set("score_threshold", decoded);
  }
}

// Returns the least score that a node after this one asks for, of those that do or do not want
// objects that are too faint to show.
Number wanted_score(const std::vector<FileNode>& nodes, size_t model, bool of_faint) {
  Number least;
  for (const FileNode& node : nodes) {
    if (!contains(node.plan.inputs, model) || node.plan.type().wants_faint_objects != of_faint)
      continue;
    for (const char* key : {"crop_threshold", "threshold"}) {
      if (const Number own = node.plan.block.parameters.find_if_declared<double>(key))
        least = std::min(*own, least.value_or(*own));
    }
  }
  return least;
}

// Returns the batch that a GPU should be ready for, beside single samples.
Count served_batch_of(const FileNode& node) {
  constexpr int64_t usual_crops = 16;
  constexpr int64_t most_crops = 64;
  constexpr int64_t most_frames = 16;
  const NodePlan& plan = node.plan;
  if (!signature_of(node.scenario.value().model_wrapper).is_batchable) return {};
  if (plan.takes_boxes) {
    // With few crops a frame, one run takes all that a round of frames can bring.
    const auto crops = plan.block.parameters.get<int64_t>("max_crops");
    const int64_t sources = std::ssize(plan.sources);
    if (crops <= usual_crops && sources * crops <= most_crops)
      return sources * crops > 1 ? sources * crops : Count();
    return sources > 2 ? 2 * usual_crops : usual_crops;
  }
  return plan.sources.size() > 1 ? std::min(most_frames, std::ssize(plan.sources)) : Count();
}

// A chain of models takes the sum of their times, so it goes before the models that work alone.
void prefer_chains(std::vector<FileNode>& nodes) {
  if (any_of(nodes, [](const FileNode& node) { return node.given.contains("priority"); })) return;
  for (FileNode& node : nodes) {
    for (const size_t input : node.plan.inputs) {
      if (node.plan.type().role != Role::model || !node.plan.is_fed_by_model()) continue;
      for (FileNode* link : {&node, &nodes[input]}) {
        if (link->scenario) link->plan.block.parameters.set("priority", 1);
      }
    }
  }
}

}  // namespace

const Node* NodeEntry::parameter(const std::string& key) const {
  const Node* parameters = text.find("parameters");
  return parameters != nullptr ? parameters->find_given(key) : nullptr;
}

void NodeEntry::apply(const Override& override) {
  const Texts& path = override.path;
  const std::string& where = override.value.where;
  if (is_model_block(path.at(0))) {
    Override inner = path.size() > 1 ? parse_override(join(path, ".") + "=") : Override{path[0]};
    inner.value = override.value;
    return overrides.push_back(std::move(inner));
  }
  Node* target =
      path[0] == "type" || path[0] == "inputs" ? &text : &child_of(text, "parameters", where);
  for (const std::string& step : path) target = &child_of(*target, step, where);
  *target = override.value;
  target->key = path.back();
}

FileNode NodeEntry::read(const ModelDefaults& defaults, Texts& notes) const {
  const BlockType& type = type_in(text);
  const bool runs_model = type.name == runner_type;
  const bool has_dataset = any_of(node_types(), [&](const NodeType& own) {
    return own.reads_dataset && own.name == type.name;
  });
  if (!overrides.empty() && !runs_model && !has_dataset)
    overrides[0].value.fail("{} has no {}", name, overrides[0].block);
  Texts keys;
  if (runs_model) keys.assign(model_blocks.begin(), model_blocks.end());
  if (has_dataset) keys = {"dataset"};
  Node own = text;
  if (runs_model) migrate_crop_parameters(own);
  const Node content = take_blocks(own, keys, defaults.content);

  const ScenarioSource anchored(defaults.path, {}, &defaults.content);
  FileNode node{{name, type.name, anchored.read_as(node_kind(), type, own, notes)},
                text.where,
                names_in(text.find_given("inputs")),
                names_in(text.find_given("outputs"))};
  translate_node(node);
  if (has_dataset) node.plan.dataset = read_dataset(*this, content, defaults.path, notes);
  if (runs_model) {
    read_model(*this, content, defaults, node);
    append(notes, node.scenario->notes);
  }
  return node;
}

std::vector<NodeEntry> list_entries(const Node& list) {
  std::vector<NodeEntry> entries;
  const auto is_taken = [&](const std::string& name) {
    return contains(entries, name, &NodeEntry::name);
  };
  for (const Node& text : list.children) {
    text.expect_keys({"name", "type", "parameters", "inputs", "outputs"}, "a node");
    const Node* given = text.find_given("name");
    const std::string name = given != nullptr ? std::string(trim(given->text)) : "";
    if (given != nullptr && (name.empty() || name.size() > max_name_length || contains(name, ".")))
      given->fail("a node's name has 1 to {} characters, and no dot", max_name_length);
    if (!name.empty() && is_taken(name)) given->fail("another node is named '{}' too", name);
    entries.push_back({name, text});
  }
  for (NodeEntry& entry : entries) {
    if (!entry.name.empty()) continue;
    std::string name = usual_name(entry);
    for (int number = 2; is_taken(name); ++number)
      name = fmt::format("{}-{}", usual_name(entry), number);
    entry.name = name;
  }
  return entries;
}

void check_is_for_models(const Override& override, const std::vector<NodeEntry>& entries) {
  if (override.block == "platform" || override.block == precision_flag ||
      is_model_block(override.block))
    return;
  Texts names(entries.size());
  std::ranges::transform(entries, names.begin(), &NodeEntry::name);
  override.value.fail("the flow has no node '{}'; it has {}", override.block, join(names));
}

void suit_models_to_flow(std::vector<FileNode>& nodes) {
  prefer_chains(nodes);
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (std::optional<Scenario>* scenario : {&nodes[index].scenario, &nodes[index].stand_in}) {
      if (!*scenario) continue;
      (*scenario)->served_batch = served_batch_of(nodes[index]);
      suit_thresholds(nodes[index], wanted_score(nodes, index, false),
                      wanted_score(nodes, index, true), (*scenario)->model_wrapper.parameters);
    }
  }
}

}  // namespace headroom::flow
