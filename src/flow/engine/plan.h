// A flow as it runs: checked, in order, and with every location local.
#pragma once

#include "flow/nodes/node.h"
#include "measure/job.h"

namespace headroom::flow {

inline constexpr const char* thread_isolation = "threads";
inline constexpr const char* process_isolation = "processes";
inline constexpr const char* mps_isolation = "mps";

struct NodePlan {
  std::string name;
  // As the file has it. The block's is Headroom's own.
  std::string written_type;
  Block block;
  // Positions in the plan, all before this node's.
  std::vector<size_t> inputs = {};
  // Of the source whose frames it works on, which may be itself. A sink may have several, and none.
  std::optional<size_t> source = {};
  // Of a ModelRuntimeRunner.
  std::optional<Job> job = {};
  std::optional<NodeModel> about = {};

  const NodeType& type() const { return node_type(block.type); }
};

struct Plan {
  std::string name;
  std::vector<NodePlan> nodes;
  std::string isolation = thread_isolation;
  Count frames;
  Number duration_s;
  ros::Names ros_names;
  // NAME=VALUE, for workers on the GPU.
  std::vector<std::string> gpu_environment;
  // Its models are tried on some of its frames, for `duration_s`, and it has no sinks.
  bool is_trial = false;
};

// Of a top-down pose model.
inline bool takes_people(const Block& wrapper) {
  return wrapper.parameters.json().contains("detector");
}

// Refuses a sink that can use none of the kinds that its input may give.
void check_accepts(const NodePlan& sink, const std::string& input,
                   const std::vector<ResultKind>& kinds);

// For another process.
Json pack(const NodePlan& node);
Json pack(const Plan& plan);
NodePlan unpack_node(const Json& json);
Plan unpack_plan(const Json& json);

}  // namespace headroom::flow
