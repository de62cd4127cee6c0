#include "optimize/precision/normal_form.h"

#include <algorithm>
#include <queue>

namespace headroom {
namespace {

// Nodes that are in order already keep that order.
void sort_nodes(OnnxBody& body) {
  std::unordered_map<std::string, size_t> makers;
  for (size_t i = 0; i < body.nodes.size(); ++i) {
    for (const std::string& name : body.nodes[i].outputs) makers[name] = i;
  }
  makers.erase("");
  std::vector<std::vector<size_t>> readers(body.nodes.size());
  std::vector<size_t> missing(body.nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < body.nodes.size(); ++i) {
    for (const std::string& name : tensors_read_by(body.nodes[i])) {
      if (const auto* maker = find_value(makers, name)) {
        readers[*maker].push_back(i);
        ++missing[i];
      }
    }
    if (missing[i] == 0) ready.push(i);
  }
  std::vector<OnnxNode> sorted;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(body.nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--missing[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() < body.nodes.size()) {
    const auto stuck = std::ranges::find_if(missing, [](size_t count) { return count > 0; });
    throw InputError("the graph has a cycle, on which its node '{}' depends",
                     body.nodes[stuck - missing.begin()].name);
  }
  body.nodes = std::move(sorted);
}

std::optional<OnnxTensor> value_of_constant(const OnnxNode& node) {
  if (!node.is("Constant") || node.attributes.size() != 1 || node.outputs.size() != 1) return {};
  const OnnxAttribute& value = node.attributes[0];
  const auto shape_of = [&](const auto& list) {
    return value.name.ends_with('s') ? Shape{std::ssize(list)} : Shape();
  };
  if (const auto list = value.floats(); value.name.starts_with("value_float") && !list.empty())
    return make_onnx_tensor("", onnx_float32, shape_of(list), list);
  if (const auto list = value.integers(); value.name.starts_with("value_int") && !list.empty())
    return make_onnx_tensor("", onnx_int64, shape_of(list), list);
  return value.tensor;
}

void gather_constants(OnnxBody& body) {
  std::unordered_set<std::string> outputs;
  for (const OnnxValue& value : body.outputs) outputs.insert(value.name);
  std::erase_if(body.nodes, [&](const OnnxNode& node) {
    auto value = value_of_constant(node);
    if (!value || outputs.contains(node.outputs[0])) return false;
    body.initializers.emplace_back(std::move(*value)).name = node.outputs[0];
    return true;
  });
  // Old exporters list weights among the inputs.
  std::unordered_set<std::string> constants;
  for (const OnnxTensor& tensor : body.initializers) constants.insert(tensor.name);
  std::erase_if(body.inputs,
                [&](const OnnxValue& value) { return constants.contains(value.name); });
}

// Two branches may each have a tensor of one name.
class ScopeFlattener {
 public:
  explicit ScopeFlattener(const OnnxBody& graph) : names_(graph) {}

  void visit(OnnxBody& body) {
    scopes_.emplace_back();
    for (OnnxValue& value : body.inputs) define(value.name);
    for (OnnxTensor& tensor : body.initializers) define(tensor.name);
    for (OnnxNode& node : body.nodes) {
      for (std::string& name : node.outputs) define(name);
    }
    for (OnnxNode& node : body.nodes) {
      for (std::string& name : node.inputs) resolve(name);
      for (OnnxAttribute& attribute : node.attributes) {
        for (OnnxBody& inner : attribute.bodies) visit(inner);
      }
    }
    for (OnnxValue& value : body.outputs) resolve(value.name);
    for (OnnxValue& value : body.declared) resolve(value.name);
    scopes_.pop_back();
  }

 private:
  void define(std::string& name) {
    if (name.empty()) return;
    const auto [entry, is_new] = scopes_.back().emplace(name, name);
    if (!is_new) throw InputError("the graph makes its tensor '{}' twice", name);
    if (!defined_.insert(name).second) name = entry->second = names_.take(name);
  }

  void resolve(std::string& name) const {
    for (size_t depth = scopes_.size(); depth-- > 0;) {
      if (const auto found = scopes_[depth].find(name); found != scopes_[depth].end()) {
        name = found->second;
        return;
      }
    }
  }

  UniqueNames names_;
  std::unordered_set<std::string> defined_;
  std::vector<std::unordered_map<std::string, std::string>> scopes_;
};

}  // namespace

Texts tensors_read_by(const OnnxNode& node) {
  Texts names = node.inputs;
  for (const OnnxAttribute& attribute : node.attributes) {
    for (const OnnxBody& outer : attribute.bodies) {
      for_each_body(outer, [&](const OnnxBody& body) {
        for (const OnnxNode& inner : body.nodes) append(names, inner.inputs);
        for (const OnnxValue& value : body.outputs) names.push_back(value.name);
      });
    }
  }
  return names;
}

void normalize(OnnxModel& model) {
  // Up to version 3, every initializer had to be an input too.
  model.ir_version = std::max<int64_t>(model.ir_version, 4);
  for_each_body(model.graph, gather_constants);
  ScopeFlattener(model.graph).visit(model.graph);
  UniqueNames node_names;
  for_each_body(model.graph, [&](OnnxBody& body) {
    // Layers are kept and reported by name, which ONNX leaves optional.
    for (OnnxNode& node : body.nodes) {
      if (node.name.empty() && !node.outputs.empty()) node.name = node.type + "_" + node.outputs[0];
      node.name = node_names.take(node.name);
    }
    sort_nodes(body);
  });
}

UniqueNames::UniqueNames(const OnnxBody& graph) {
  for_each_body(graph, [&](const OnnxBody& body) {
    for (const OnnxValue& value : body.inputs) taken_.emplace(value.name, 0);
    for (const OnnxValue& value : body.declared) taken_.emplace(value.name, 0);
    for (const OnnxTensor& tensor : body.initializers) taken_.emplace(tensor.name, 0);
    for (const OnnxNode& node : body.nodes) {
      taken_.emplace(node.name, 0);
      for (const std::string& name : node.outputs) taken_.emplace(name, 0);
    }
  });
}

std::string UniqueNames::take(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.emplace(name, 0).second) name = fmt::format("{}_{}", wanted, ++taken_[wanted]);
  return name;
}

}  // namespace headroom
