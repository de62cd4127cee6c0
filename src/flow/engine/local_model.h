#pragma once

#include "flow/engine/gpu_gate.h"
#include "flow/engine/plan.h"

namespace headroom::flow {

// Makes a node that runs its model in this process. A second thread finishes each frame while the
// next one is inferred.
std::unique_ptr<ModelNode> make_local_model(const NodePlan& plan, GpuGate& gate);

}  // namespace headroom::flow
