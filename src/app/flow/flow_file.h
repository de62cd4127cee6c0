// A flow's file is read and checked here, without running or downloading anything.
#pragma once

#include <set>

#include "app/run/check.h"
#include "app/scenario/scenario.h"
#include "flow/engine/plan.h"

namespace headroom::flow {

// Returns the settings that stand beside `nodes` at the top of the file.
const BlockType& flow_settings();

struct FileNode {
  NodePlan plan;
  std::string where;
  // These name the nodes or the variables that the node takes, and the variables that it gives.
  std::vector<Node> takes = {};
  std::vector<Node> gives = {};
  // Only a ModelRuntimeRunner has a scenario, and only one with `or_stand_in` has the second.
  std::optional<Scenario> scenario = {};
  std::optional<Scenario> stand_in = {};
  // These are the parameters of the node and its model_wrapper that the user has set.
  std::set<std::string> given = {};
  // Wiring finds the values and the kinds of result that the node gives.
  Signature offers = {};

  // Runs `work`, and adds the node's place and name to an error that it throws.
  void blame(const std::function<void()>& work) const;
};

struct FlowFile {
  Parameters settings;
  Block platform;
  // Each node comes after its inputs.
  std::vector<FileNode> nodes;
  ros::Names ros_names;
  Texts notes;
};

struct FlowChanges {
  // An override's block is a node's name, `flow`, or a block of every model's scenario.
  std::vector<Override> overrides;
  // This location replaces the flow's only source, unless it is empty.
  std::string source = {};
  std::map<std::string, std::string> ros_remaps = {};
};

bool is_flow_file(const std::string& path);
FlowFile load_flow(const std::string& path, const FlowChanges& changes, Machine& machine);

// Checks the models and the files that are here. It opens no device, stream or port.
CheckResult check_flow(const FlowFile& file);

// Returns the flow with every default filled in and every secret masked.
Json resolved_json(const FlowFile& file);

// Finds each node's inputs and puts it after them. Refuses a cycle, and an input of the wrong type.
void wire(std::vector<FileNode>& nodes);

}  // namespace headroom::flow
