#include "app/flow/flow_file.h"
#include "base/text.h"
#include "flow/engine/crops.h"
#include "flow/nodes/join.h"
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

Signature node_signature(const FileNode& model, const Signature& before) {
  if (!model.scenario) return model.plan.type().signature(model.plan.block.parameters, before);
  const Block& wrapper = model.scenario->model_wrapper;
  if (!task_of(wrapper).make_pipeline) {
    throw InputError(
        "a flow runs models that turn a sample into a result, and {} does not; name such a preset "
        "as the model_wrapper's type",
        wrapper.type);
  }
  return signature_of(wrapper);
}

// Returns the values that every frame of a source has.
std::vector<ValueSpec> values_of(const FileNode& source) {
  if (source.plan.dataset) return source.offers.outputs;
  return filtered(source.offers.outputs, [](const ValueSpec& value) { return !value.is_optional; });
}

std::string describe_value(const ValueSpec& spec) {
  if (spec.name == image_value) return "a picture";
  if (spec.name == audio_value) return "sound";
  if (spec.name == boxes_value) return "boxes";
  if (spec.name == depth_value && !spec.is_optional) return "depth";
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

  SortedInputs(const Nodes& nodes, const NodePlan& node) : nodes_(nodes) {
    for (const size_t input : node.inputs) {
      const NodePlan& giver = nodes[input].plan;
      if (giver.type().role == Role::sink)
        throw InputError("{} is a sink, and gives nothing", giver.name);
      if (giver.sources.empty())
        throw InputError("{} has no input, so it only answers requests", giver.name);
      (giver.type().role == Role::source ? sources : models).push_back(input);
      for (const size_t source : giver.sources) {
        if (!contains(origins, source)) origins.push_back(source);
      }
    }
  }

  size_t only_origin() const {
    // A source beside a model that has several picks that one's frames.
    if (sources.size() == 1 && all_of(models, [&](size_t model) {
          return contains(nodes_[model].plan.sources, sources[0]);
        }))
      return sources[0];
    if (origins.size() > 1)
      throw InputError(
          "its inputs come from different sources; it takes one's frames, which it may name beside "
          "a shared model");
    return origins.at(0);
  }

 private:
  const Nodes& nodes_;
};

// Links the node to its inputs, for the frames of these sources.
void link_inputs(const Nodes& nodes, Positions sources, NodePlan& plan) {
  for (const size_t input : plan.inputs) {
    for (const size_t source : nodes[input].plan.sources) {
      if (contains(sources, source)) plan.links.push_back({input, source});
    }
  }
  plan.sources = std::move(sources);
}

void wire_source(const Nodes& nodes, size_t position, FileNode& node) {
  NodePlan& plan = node.plan;
  std::vector<ValueSpec>& values = node.offers.outputs;
  if (!plan.type().joins_sources) {
    if (!plan.inputs.empty()) throw InputError("a source has no inputs");
    values = plan.dataset ? type_of(dataset_types(), *plan.dataset).values
                          : plan.type().gives(plan.block.parameters);
  } else if (const SortedInputs inputs(nodes, plan);
             !inputs.models.empty() || inputs.sources.size() < 2) {
    throw InputError("it joins two or more sources, and no model");
  } else {
    values = nodes[plan.inputs[0]].offers.outputs;
    for (const size_t input : plan.inputs | std::views::drop(1)) {
      const FileNode& other = nodes[input];
      if (other.plan.type().joins_sources || values_of(other).size() != 1)
        throw InputError("{} gives several values, so it can only be the first input",
                         other.plan.name);
      for (const ValueSpec& value : other.offers.outputs) {
        const std::string name = joined_name(value.name, other.plan.name);
        if (name != depth_value && contains(values, name, &ValueSpec::name))
          throw InputError("its frames have '{}' already; give that source another name", name);
        std::erase_if(values, [&](const ValueSpec& earlier) { return earlier.name == name; });
        values.push_back({name, value.kind});
      }
    }
    link_inputs(nodes, inputs.origins, plan);
  }
  plan.sources = {position};
}

void check_can_serve(const Signature& signature) {
  check_given(signature.inputs, {{image_value}}, "a request to its service");
  if (signature.result_kinds == std::vector{ResultKind::values})
    throw InputError("a service has no answer for {}",
                     signature.outputs.empty() ? "tensors" : "'" + signature.outputs[0].name + "'");
}

// Returns whether a model runs on the boxes of the one before it, and refuses what does not fit.
bool check_feeds(const FileNode& giver, const FileNode& taker, const Signature& signature) {
  const std::string& name = giver.plan.name;
  const std::vector<ResultKind>& kinds = giver.offers.result_kinds;
  const bool gives_boxes = kinds.empty() || any_of(kinds, has_boxes);
  if (signature.takes_any) return taker.scenario && gives_boxes;
  if (!signature.takes(image_value) && !signature.takes(boxes_value)) {
    check_given(signature.inputs, giver.offers.outputs, name);
    return false;
  }
  if (!signature.takes(boxes_value) && (!taker.scenario || signature.is_stateful))
    throw InputError("it takes whole frames, and {} gives results", name);
  if (!gives_boxes)
    throw InputError("it takes {}, and {} gives {}",
                     signature.takes(boxes_value) ? "boxes" : "pictures or their boxes", name,
                     name_of(kinds[0]));
  if (signature.box_parameter)
    throw InputError("its boxes come from {}, so it cannot have a {}", name,
                     *signature.box_parameter);
  return true;
}

void check_feed_names(const Nodes& nodes, const FileNode& node) {
  const Json feed =
      node.scenario.value().model_wrapper.parameters.json().value("feed", Json::object());
  for (const auto& [giver, source] : node.plan.links) {
    Texts names = collect(values_of(nodes[source]), &ValueSpec::name);
    // A plain graph's outputs are known only once it is loaded.
    if (nodes[giver].offers.outputs.empty()) continue;
    append(names, collect(nodes[giver].offers.outputs, &ValueSpec::name));
    for (const auto& [input, value] : feed.items()) {
      if (!contains(names, value.get<std::string>()))
        throw InputError("it feeds '{}' with '{}', which {} does not give; the nearest is '{}'",
                         input, value.get<std::string>(), nodes[giver].plan.name,
                         nearest(value.get<std::string>(), names));
    }
  }
}

void check_batching(const FileNode& node, const Signature& signature) {
  const NodePlan& plan = node.plan;
  if (signature.is_stateful && plan.sources.size() > 1)
    throw InputError("it remembers earlier frames, so each source needs a model of its own");
  const bool can_batch = signature.is_batchable && (plan.takes_boxes || plan.sources.size() > 1);
  if (plan.block.parameters.has("batch") && !signature.crops_per_batch && !can_batch)
    throw InputError("batch is for crops, or for the pictures of several sources");
}

void wire_model(Nodes& nodes, FileNode& node) {
  NodePlan& plan = node.plan;
  const SortedInputs inputs(nodes, plan);
  const FileNode* giver = inputs.models.empty() ? nullptr : &nodes[inputs.models[0]];
  const Signature signature = node.offers =
      node_signature(node, giver != nullptr ? giver->offers : Signature());
  if (node.scenario && plan.block.parameters.has("service")) {
    check_can_serve(signature);
    if (plan.inputs.empty()) return;
  }
  if (plan.inputs.empty()) throw InputError("it needs a source among its inputs");
  std::vector<ValueSpec> from_frames = signature.inputs;
  Positions sources = inputs.origins;
  if (giver != nullptr) {
    plan.takes_boxes = check_feeds(*giver, node, signature);
    if (inputs.models.size() > 1)
      throw InputError("it takes the {} of one model", plan.takes_boxes ? "boxes" : "results");
    if (!inputs.sources.empty()) sources = {inputs.only_origin()};
    plan.inputs = inputs.models;
    std::erase_if(from_frames, [&](const ValueSpec& value) {
      return !plan.takes_boxes || value.name == boxes_value;
    });
  }
  link_inputs(nodes, sources, plan);
  for (const size_t source : sources) {
    check_given(from_frames, values_of(nodes[source]), nodes[source].plan.name);
    nodes[source].plan.in_sequence |= signature.needs_sequence;
  }
  if (!node.scenario) return;
  check_batching(node, signature);
  check_feed_names(nodes, node);
  if (giver == nullptr || !plan.takes_boxes) return;
  if (plan.block.parameters.has("service") && !signature.takes(boxes_value))
    throw InputError("a request brings no boxes, so a model on crops cannot have a service");
  if (any_of(signature.result_kinds, annotates_boxes))
    node.offers = {.outputs = {{objects_value, ValueKind::objects}},
                   .result_kinds = giver->offers.result_kinds};
}

void wire_score(Nodes& nodes, const NodePlan& plan) {
  const NodePlan& source = nodes[plan.sources.at(0)].plan;
  if (plan.inputs.size() != 1 || !source.dataset)
    throw InputError("it scores one model, which a DatasetSource feeds");
  if (source.block.parameters.get<bool>("loop") || source.block.parameters.has("preload"))
    throw InputError("each sample is scored once, so its source cannot loop or preload");
  if (any_of(nodes, [](const FileNode& node) { return node.plan.is_scored; }))
    throw InputError("a Record has one quality, so a flow has one Score");
  FileNode& model = nodes[plan.inputs[0]];
  if (model.plan.sources.size() > 1 ||
      (model.scenario && model.plan.takes_boxes && !model.offers.takes(boxes_value)) ||
      (model.scenario && model.offers.takes_any))
    throw InputError("it scores a model with a task, on the whole frames of one source");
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

void check_uses(const std::vector<ValueSpec>& uses, const FileNode& giver) {
  // A plain graph's outputs are tensors, whose names are known only once it is loaded.
  const std::vector<ValueSpec> given = giver.offers.outputs.empty()
                                           ? std::vector<ValueSpec>{{"output", ValueKind::tensor}}
                                           : giver.offers.outputs;
  const auto is_of_use = [&](const ValueSpec& value) {
    return any_of(uses,
                  [&](const ValueSpec& use) { return use.name.empty() && use.kind == value.kind; });
  };
  if (none_of(given, is_of_use)) check_given({uses.at(0)}, given, giver.plan.name);
}

void wire_sink(Nodes& nodes, NodePlan& plan) {
  const NodeType& type = plan.type();
  const SortedInputs inputs(nodes, plan);
  if (plan.inputs.empty()) throw InputError("it needs inputs");
  for (const size_t input : plan.inputs) {
    const NodePlan& giver = nodes[input].plan;
    if (contains(inputs.models, input)) {
      const Signature& signature = nodes[input].offers;
      const std::vector only_values = {ResultKind::values};
      if (!type.uses.empty() &&
          (signature.result_kinds == only_values || type.accepts == only_values)) {
        check_uses(type.uses, nodes[input]);
        continue;
      }
      check_accepts(plan, giver.name, signature.result_kinds);
    }
    for (const size_t origin : giver.sources)
      check_given(type.takes, values_of(nodes[origin]), nodes[origin].plan.name);
  }
  const bool takes_frames = type.accepts_frames && plan.only_results.empty();
  if (inputs.models.empty() && !takes_frames) throw InputError("it needs a model among its inputs");
  // A result brings its frame along.
  if (!inputs.models.empty() && (!takes_frames || type.input_policy != InputPolicy::each))
    plan.inputs = inputs.models;
  if (inputs.origins.size() <= type.most_unnamed_sources) {
    plan.inputs = filtered(inputs.origins, [&](size_t origin) {
      return contains(values_of(nodes[origin]), image_value, &ValueSpec::name);
    });
    append(plan.inputs, inputs.models);
  }
  link_inputs(
      nodes,
      type.input_policy == InputPolicy::each ? inputs.origins : Positions{inputs.only_origin()},
      plan);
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
      wire_source(nodes, index, node);
    });
  }
}

}  // namespace headroom::flow
