// A Plan is a flow that is ready to run: it is checked and in order, and every location is local.
#pragma once

#include "base/json_fields.h"
#include "flow/nodes/node.h"
#include "measure/job.h"

namespace headroom::flow {

inline constexpr const char* thread_isolation = "threads";
inline constexpr const char* process_isolation = "processes";
inline constexpr const char* mps_isolation = "mps";

// A node gets the frames of one source from one of its inputs. Both are positions in the plan.
struct Link {
  size_t giver = 0;
  size_t source = 0;
};

struct NodePlan {
  std::string name;
  // This is the type as the file has it. The block has Headroom's own name for it.
  std::string written_type;
  Block block;
  // These are positions in the plan, and all come before this node's.
  std::vector<size_t> inputs = {};
  std::vector<Link> links = {};
  // These are the sources whose frames the node works on. A source has itself, and a model that
  // only serves requests has none.
  std::vector<size_t> sources = {};
  // The model runs on the boxes that its input gives.
  bool takes_boxes = false;
  // Only a ModelRuntimeRunner has these two.
  std::optional<Job> job = {};
  std::optional<NodeModel> about = {};
  // If this is not empty, the sink takes only results of these kinds, and no frame without one.
  std::vector<ResultKind> only_results = {};
  // Only a DatasetSource has this.
  std::optional<Block> dataset = {};
  // A model after this source needs the dataset's first samples in order.
  bool in_sequence = false;
  // A Score takes this model's results, so it also gives those of the makers' evaluation.
  bool is_scored = false;
  // The model's other nodes then get only the objects that score above this.
  Number shown_threshold = {};

  bool is_fed_by_model() const { return !links.empty() && links[0].giver != links[0].source; }
  const NodeType& type() const { return node_type(block.type); }
};

struct Plan {
  std::string name;
  std::vector<NodePlan> nodes;
  std::string isolation = thread_isolation;
  Count frames;
  Number duration_s;
  ros::Names ros_names;
  Text monitor;
  int64_t report_frames = 0;
  // Workers on the GPU get these variables, which are written as NAME=VALUE.
  Texts gpu_environment;
  // A trial has no sinks, and plays some frames to its models for `duration_s`.
  bool is_trial = false;
};

// Refuses a sink that can use none of the kinds that its input may give. With no kinds, the input
// may give any.
void check_accepts(const NodePlan& sink, const std::string& input,
                   const std::vector<ResultKind>& kinds);

// Plans pass between the processes of one build as JSON.
HEADROOM_JSON(Link)
HEADROOM_JSON(NodePlan)
HEADROOM_JSON(Plan)

}  // namespace headroom::flow
