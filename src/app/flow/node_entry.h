// A NodeEntry is one entry of a flow's list of nodes, which is read into a block and a scenario.
#pragma once

#include "app/flow/flow_file.h"

namespace headroom::flow {

// These blocks of a scenario stand among a ModelRuntimeRunner's parameters.
inline constexpr std::array model_blocks = {"model_wrapper", "optimizers", "runtime", "dataset"};

// The scenarios of all of a flow's models start from these.
struct ModelDefaults {
  std::string path;
  Machine& machine;
  Node content = {.where = path};
  std::optional<Node> device = {};
  std::vector<Override> overrides = {};
};

struct NodeEntry {
  std::string name;
  Node text;
  // These override the blocks that the entry holds, such as its model_wrapper.
  std::vector<Override> overrides = {};

  // Returns the parameter, or null if it is not given.
  const Node* parameter(const std::string& key) const;
  void apply(const Override& override);
  FileNode read(const ModelDefaults& defaults, Texts& notes) const;
};

// Returns the entries. One with no name is named after its preset or its type.
std::vector<NodeEntry> list_entries(const Node& list);

// Refuses an override that names neither a node nor a block of the models.
void check_is_for_models(const Override& override, const std::vector<NodeEntry>& entries);

// Raises the thresholds that the user has not set to what the nodes after each model need. A
// benchmark's defaults keep every faint object, for AP's sake. If no model has a priority, this
// also raises that of the models that wait for another, or that another waits for.
void suit_models_to_flow(std::vector<FileNode>& nodes);

}  // namespace headroom::flow
