// One entry of a flow's list of nodes, from its text to its block and its scenario.
#pragma once

#include "app/flow/flow_file.h"

namespace headroom::flow {

// Those of a scenario that stand among a ModelRuntimeRunner's parameters.
inline constexpr std::array model_blocks = {"model_wrapper", "optimizers", "runtime", "dataset"};

// What the scenarios of all models start from.
struct ModelDefaults {
  std::string path;
  Machine& machine;
  Node content = {.where = path};
  std::optional<Node> device = {};
  std::vector<Override> overrides = {};

  std::vector<Override> overrides_of(const std::string& block) const;
};

struct NodeEntry {
  std::string name;
  Node text;
  // Of the blocks in it.
  std::vector<Override> overrides = {};

  // Null if it is not given.
  const Node* parameter(const std::string& key) const;
  void apply(const Override& override);
  FileNode read(const ModelDefaults& defaults, std::vector<std::string>& notes) const;
};

// One with no name is called as its preset or its type is.
std::vector<NodeEntry> list_entries(const Node& list);

// Refuses an override that names neither a node nor a block of the models.
void check_is_for_models(const Override& override, const std::vector<NodeEntry>& entries);

// A benchmark's defaults keep every faint object for AP's sake.
void suit_models_to_flow(std::vector<FileNode>& nodes);

}  // namespace headroom::flow
