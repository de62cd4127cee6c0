#pragma once

#include "flow/gpu_gate.h"
#include "flow/plan.h"

namespace headroom::flow {

// A ModelRuntimeRunner in this process. A second thread finishes each frame beside the next.
std::unique_ptr<ModelNode> make_local_model(const NodePlan& plan, GpuGate& gate);

}  // namespace headroom::flow
