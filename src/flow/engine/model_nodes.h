#pragma once

#include "flow/engine/flow_state.h"

namespace headroom::flow {

// Makes a node that runs its model in this process. A second thread finishes each frame while the
// next one is inferred.
std::unique_ptr<ModelNode> make_local_model(const NodePlan& plan, GpuGate& gate);

// Makes a node that runs its model in a worker process, and starts the worker again if it dies.
std::unique_ptr<ModelNode> make_worker_model(FlowState& state, const NodePlan& plan,
                                             const NodeSetup& setup);

}  // namespace headroom::flow
