#include "app/flow/wiring.h"

#include "base/text.h"
#include "flow/nodes/types.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

using Nodes = std::vector<FileNode>;
using Positions = std::vector<size_t>;

void find_inputs(Nodes& nodes) {
  std::map<std::string, size_t> givers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Node& variable : nodes[i].gives) {
      if (givers.emplace(variable.text, i).first->second != i)
        variable.fail("{} gives '{}' too", nodes[givers[variable.text]].plan.name, variable.text);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) givers.emplace(nodes[i].plan.name, i);
  std::vector<std::string> known;
  for (const auto& [name, position] : givers) known.push_back(name);
  for (FileNode& node : nodes) {
    for (const Node& name : node.takes) {
      if (!givers.contains(name.text))
        name.fail("no node gives '{}'; the nearest is '{}'", name.text, nearest(name.text, known));
      if (std::ranges::count(node.plan.inputs, givers[name.text]) == 0)
        node.plan.inputs.push_back(givers[name.text]);
    }
  }
}

void visit_inputs(const Nodes& nodes, size_t at, Positions& path, Positions& order) {
  if (std::ranges::count(order, at) > 0) return;
  if (const auto again = std::ranges::find(path, at); again != path.end()) {
    std::string cycle = nodes[at].plan.name;
    for (auto step = path.end(); step != again;) cycle += " -> " + nodes[*--step].plan.name;
    throw InputError("{}: these nodes feed each other in a cycle: {}", nodes[at].where, cycle);
  }
  path.push_back(at);
  for (const size_t input : nodes[at].plan.inputs) visit_inputs(nodes, input, path, order);
  path.pop_back();
  order.push_back(at);
}

void put_in_order(Nodes& nodes) {
  Positions path;
  Positions order;
  for (size_t i = 0; i < nodes.size(); ++i) visit_inputs(nodes, i, path, order);
  Nodes sorted;
  for (const size_t old : order) {
    for (size_t& input : sorted.emplace_back(std::move(nodes[old])).plan.inputs)
      input = std::ranges::find(order, input) - order.begin();
  }
  nodes = std::move(sorted);
}

// Some tasks are told apart only by the model's outputs.
std::vector<ResultKind> kinds_of(const FileNode& model) {
  using enum ResultKind;
  if (!model.scenario) return {outside_result(model.plan.block.parameters)};
  const Block& wrapper = model.scenario->model_wrapper;
  const std::string& task = task_of(wrapper).name;
  if (task == "classification") return {classes};
  if (task == "depth") return {depth};
  if (task == "detr" || task == "darknet") return {boxes};
  if (task == "yolact" || contains(task, "sam")) return {masks};
  if (contains(task, "pose") || contains(task, "rtmo")) return {poses};
  if (task != "yolo" && task != "plugin") {
    throw InputError(
        "a flow runs models that find classes, objects, masks, poses or depth, and {} does not; "
        "name such a preset as the model_wrapper's type",
        wrapper.type);
  }
  const Text head = wrapper.parameters.find<std::string>("head");
  if (!head) return {boxes, masks, poses};
  return {head == "segment" ? masks : head == "pose" ? poses : boxes};
}

struct SortedInputs {
  Positions sources;
  Positions models;
  // Whose frames they all carry, in order.
  Positions origins;

  SortedInputs(const Nodes& nodes, const NodePlan& node) {
    for (const size_t input : node.inputs) {
      const NodePlan& giver = nodes[input].plan;
      if (giver.type().role == Role::sink)
        throw InputError("{} is a sink, and gives nothing", giver.name);
      if (!giver.source)
        throw InputError("{} has no input, so it only answers requests", giver.name);
      (giver.type().role == Role::source ? sources : models).push_back(input);
      if (std::ranges::count(origins, *giver.source) == 0) origins.push_back(*giver.source);
    }
  }

  size_t only_origin() const {
    if (origins.size() > 1) throw InputError("its inputs come from different sources");
    return origins.at(0);
  }
};

void wire_model(const Nodes& nodes, FileNode& node) {
  NodePlan& plan = node.plan;
  kinds_of(node);
  const SortedInputs inputs(nodes, plan);
  if (plan.inputs.empty() && node.scenario && plan.block.parameters.has("service")) return;
  if (plan.inputs.empty()) throw InputError("it needs a source among its inputs");
  plan.source = inputs.only_origin();
  if (inputs.models.empty()) return;

  const FileNode& giver = nodes[inputs.models[0]];
  if (!node.scenario || !takes_people(node.scenario->model_wrapper))
    throw InputError("it takes frames, and {} gives results; only top-down pose takes those",
                     giver.plan.name);
  if (inputs.models.size() > 1) throw InputError("it takes the people of one model");
  if (const ResultKind kind = kinds_of(giver)[0];
      kind == ResultKind::classes || kind == ResultKind::depth)
    throw InputError("it takes people, and {} gives {}", giver.plan.name, name_of(kind));
  for (const char* key : {"detector", "people_file", "people"}) {
    if (node.scenario->model_wrapper.parameters.has(key))
      throw InputError("its people come from {}, so it cannot have a {}", giver.plan.name, key);
  }
  plan.inputs = inputs.models;
}

void wire_sink(const Nodes& nodes, NodePlan& plan) {
  const NodeType& type = plan.type();
  const SortedInputs inputs(nodes, plan);
  if (plan.inputs.empty()) throw InputError("it needs inputs");
  for (const size_t model : inputs.models)
    check_accepts(plan, nodes[model].plan.name, kinds_of(nodes[model]));
  const bool takes_frames = type.accepts_frames && plan.only_results.empty();
  if (inputs.models.empty() && !takes_frames) throw InputError("it needs a model among its inputs");
  // A result brings its frame along.
  if (!inputs.models.empty() && (!takes_frames || type.input_policy != InputPolicy::each))
    plan.inputs = inputs.models;
  if (type.input_policy != InputPolicy::each) plan.source = inputs.only_origin();
  if (type.name == "Viewer") {
    plan.inputs = inputs.origins;
    plan.inputs.insert(plan.inputs.end(), inputs.models.begin(), inputs.models.end());
  }
  if (type.input_policy != InputPolicy::joined_all) return;
  const Block& source = nodes[plan.source.value()].plan.block;
  if (inputs.models.size() != 1 || source.type != "DatasetSource")
    throw InputError("it scores one model, which a DatasetSource feeds");
  if (source.parameters.get<bool>("loop") || source.parameters.has("preload"))
    throw InputError("each picture is scored once, so its source cannot loop or preload");
  if (std::ranges::count(nodes, type.name,
                         [](const FileNode& node) { return node.plan.block.type; }) > 1)
    throw InputError("a Record has one quality, so a flow has one Score");
}

}  // namespace

void wire(Nodes& nodes) {
  find_inputs(nodes);
  put_in_order(nodes);
  for (size_t index = 0; index < nodes.size(); ++index) {
    FileNode& node = nodes[index];
    node.blame([&] {
      const Role role = node.plan.type().role;
      if (role == Role::model) return wire_model(nodes, node);
      if (role == Role::sink) return wire_sink(nodes, node.plan);
      if (!node.plan.inputs.empty()) throw InputError("a source has no inputs");
      node.plan.source = index;
    });
  }
}

}  // namespace headroom::flow
