// A flow's file, read and checked without running or downloading anything.
#pragma once

#include <set>

#include "app/scenario/scenario.h"
#include "flow/engine/plan.h"

namespace headroom::flow {

// What stands beside `nodes` at the top of the file.
const BlockType& flow_settings();

struct FileNode {
  NodePlan plan;
  std::string where;
  // The names of the nodes or the variables that it takes, and of the variables that it gives.
  std::vector<Node> takes = {};
  std::vector<Node> gives = {};
  // Of a ModelRuntimeRunner. The second is for `or_stand_in`.
  std::optional<Scenario> scenario = {};
  std::optional<Scenario> stand_in = {};
  // Those of its model_wrapper that the user has set.
  std::set<std::string> given = {};

  // Adds the node's place and name to an error.
  void blame(const std::function<void()>& work) const;
};

struct FlowFile {
  Parameters settings;
  Block platform;
  // Each after its inputs.
  std::vector<FileNode> nodes;
  ros::Names ros_names;
  std::vector<std::string> notes;
};

struct FlowChanges {
  // An override's block is a node's name, `flow`, or a block of every model's scenario.
  std::vector<Override> overrides;
  // In place of the flow's only source.
  std::string source = {};
  std::map<std::string, std::string> ros_remaps = {};
};

bool is_flow_file(const std::string& path);
FlowFile load_flow(const std::string& path, const FlowChanges& changes, Machine& machine);

// What can be checked beyond the text with no download and no device. Returns notes on the rest.
std::vector<std::string> check_flow(const FlowFile& file);

// With every default filled in and every secret masked.
Json resolved_json(const FlowFile& file);

}  // namespace headroom::flow
