// These are the types that only Kenning has. A block of one becomes a block of Headroom's.
#pragma once

#include "flow/nodes/node.h"

namespace headroom::kenning {

struct TranslatedType : BlockType {
  // It returns the block of Headroom's that does the same job.
  std::function<Block(const Parameters&)> translate;
  // An output collector takes only results of these kinds. For other types it is empty.
  std::vector<ResultKind> collects = {};
};

// Returns the pose wrappers, whose parameters differ from those of Headroom's presets.
const Registry<TranslatedType>& wrapper_types();
// Returns the data providers and the output collectors.
const Registry<TranslatedType>& node_types();

// Returns the name that a node's entry gives to the flow's ROS node, if it gives one.
Text ros_node_name(const Node& entry);
// Removes a batch_size of -1 from a flow's model, by which Kenning leaves the size open.
void drop_open_batch(Node& scenario);

}  // namespace headroom::kenning
