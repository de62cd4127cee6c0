#include "app/flow/flow_file.h"
#include "base/text.h"
#include "flow/nodes/types.h"
#include "tasks/original_model.h"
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
  Texts known;
  for (const auto& [name, position] : givers) known.push_back(name);
  for (FileNode& node : nodes) {
    for (const Node& name : node.takes) {
      if (!givers.contains(name.text))
        name.fail("no node gives '{}'; the nearest is '{}'", name.text, nearest(name.text, known));
      if (!contains(node.plan.inputs, givers[name.text]))
        node.plan.inputs.push_back(givers[name.text]);
    }
  }
}

void visit_inputs(const Nodes& nodes, size_t at, Positions& path, Positions& order) {
  if (contains(order, at)) return;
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
      input = index_in(order, input);
  }
  nodes = std::move(sorted);
}

Signature node_signature(const FileNode& model) {
  if (!model.scenario) return {{{image_value}}, {}, {outside_result(model.plan.block.parameters)}};
  const Block& wrapper = model.scenario->model_wrapper;
  if (!task_of(wrapper).make_pipeline) {
    throw InputError(
        "a flow runs models that turn a sample into a result, and {} does not; name such a preset "
        "as the model_wrapper's type",
        wrapper.type);
  }
  return signature_of(wrapper);
}

std::vector<ValueSpec> values_of(const NodePlan& source) {
  if (!source.dataset) return source.type().gives;
  return type_of(dataset_types(), *source.dataset).values;
}

std::string describe_value(const ValueSpec& spec) {
  if (spec.name == image_value) return "a picture";
  if (spec.name == audio_value) return "sound";
  const std::array kinds = {"tensor", "picture", "text", "objects", "map", "sound"};
  return fmt::format("the {} '{}'", kinds.at(static_cast<size_t>(spec.kind)), spec.name);
}

void check_given(const std::vector<ValueSpec>& wanted, const std::vector<ValueSpec>& given,
                 const std::string& giver) {
  for (const ValueSpec& spec : wanted) {
    const auto* found = find_in(given, spec.name, &ValueSpec::name);
    if (found != nullptr ? found->kind == spec.kind : spec.is_optional) continue;
    throw InputError("it takes {}, and {} gives {}", describe_value(spec), giver,
                     given.empty() ? "none" : join(collect(given, describe_value), " and "));
  }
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
      if (!contains(origins, *giver.source)) origins.push_back(*giver.source);
    }
  }

  size_t only_origin() const {
    if (origins.size() > 1) throw InputError("its inputs come from different sources");
    return origins.at(0);
  }
};

void check_can_serve(const Signature& signature) {
  check_given(signature.inputs, {{image_value}}, "a request to its service");
  if (signature.result_kinds == std::vector{ResultKind::values})
    throw InputError("a service has no answer for '{}'", signature.outputs.at(0).name);
}

void check_feeds(const FileNode& giver, const Signature& taker) {
  const std::string& name = giver.plan.name;
  if (!taker.takes(image_value))
    return check_given(taker.inputs, node_signature(giver).outputs, name);
  if (!taker.takes(boxes_value))
    throw InputError("it takes frames, and {} gives results; only a model of crops takes those",
                     name);
  if (const auto kinds = node_signature(giver).result_kinds;
      !kinds.empty() && none_of(kinds, has_boxes))
    throw InputError("it takes boxes, and {} gives {}", name, name_of(kinds[0]));
  if (taker.box_parameter)
    throw InputError("its boxes come from {}, so it cannot have a {}", name, *taker.box_parameter);
}

void wire_model(Nodes& nodes, FileNode& node) {
  NodePlan& plan = node.plan;
  const Signature signature = node_signature(node);
  const SortedInputs inputs(nodes, plan);
  if (node.scenario && plan.block.parameters.has("service")) {
    check_can_serve(signature);
    if (plan.inputs.empty()) return;
  }
  if (plan.inputs.empty()) throw InputError("it needs a source among its inputs");
  plan.source = inputs.only_origin();
  NodePlan& source = nodes[*plan.source].plan;
  if (inputs.models.empty() || signature.takes(image_value))
    check_given(signature.inputs, values_of(source), source.name);
  source.in_sequence |= signature.needs_sequence;
  if (inputs.models.empty()) return;
  check_feeds(nodes[inputs.models[0]], signature);
  if (inputs.models.size() > 1)
    throw InputError("it takes the {} of one model",
                     signature.takes(boxes_value) ? "boxes" : "results");
  plan.inputs = inputs.models;
}

void wire_score(Nodes& nodes, const NodePlan& plan) {
  const NodePlan& source = nodes[plan.source.value()].plan;
  if (plan.inputs.size() != 1 || !source.dataset)
    throw InputError("it scores one model, which a DatasetSource feeds");
  if (source.block.parameters.get<bool>("loop") || source.block.parameters.has("preload"))
    throw InputError("each sample is scored once, so its source cannot loop or preload");
  if (any_of(nodes, [](const FileNode& node) { return node.plan.is_scored; }))
    throw InputError("a Record has one quality, so a flow has one Score");
  FileNode& model = nodes[plan.inputs[0]];
  if (const TaskType* task = model.scenario ? &task_of(model.scenario->model_wrapper) : nullptr;
      task != nullptr && task->scores_itself) {
    const DatasetType& dataset = type_of(dataset_types(), *source.dataset);
    if (dataset.content != task->feeds_on)
      throw InputError("{} is scored on {}, and {} has {}", model.plan.name, task->feeds_on.name,
                       dataset.name, dataset.content.name);
    model.scenario->dataset = source.dataset;
    check_model_settings(*model.scenario);
  }
  model.plan.is_scored = true;
}

void wire_sink(Nodes& nodes, NodePlan& plan) {
  const NodeType& type = plan.type();
  const SortedInputs inputs(nodes, plan);
  if (plan.inputs.empty()) throw InputError("it needs inputs");
  for (const size_t input : plan.inputs) {
    const NodePlan& giver = nodes[input].plan;
    if (contains(inputs.models, input)) {
      const Signature signature = node_signature(nodes[input]);
      const std::vector only_values = {ResultKind::values};
      if (type.uses && (signature.result_kinds == only_values || type.accepts == only_values)) {
        check_given({*type.uses}, signature.outputs, giver.name);
        continue;
      }
      check_accepts(plan, giver.name, signature.result_kinds);
    }
    const NodePlan& origin = nodes[giver.source.value()].plan;
    check_given(type.takes, values_of(origin), origin.name);
  }
  const bool takes_frames = type.accepts_frames && plan.only_results.empty();
  if (inputs.models.empty() && !takes_frames) throw InputError("it needs a model among its inputs");
  // A result brings its frame along.
  if (!inputs.models.empty() && (!takes_frames || type.input_policy != InputPolicy::each))
    plan.inputs = inputs.models;
  if (type.input_policy != InputPolicy::each) plan.source = inputs.only_origin();
  if (type.shows_sources) {
    plan.inputs = inputs.origins;
    append(plan.inputs, inputs.models);
  }
  if (type.input_policy == InputPolicy::joined_all) wire_score(nodes, plan);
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
