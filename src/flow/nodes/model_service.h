// A model of a flow can also answer requests, as a ROS 2 service.
#pragma once

#include "flow/nodes/node.h"

namespace headroom::flow {

// Runs the model on a frame ahead of the flow's own. Throws if there is no result.
using Ask = std::function<std::shared_ptr<const Result>(Frame)>;

std::unique_ptr<ros::Server> serve_model(const NodeSetup& setup, const Legend& legend, Ask ask);

}  // namespace headroom::flow
