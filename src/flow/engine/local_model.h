#pragma once

#include "flow/engine/gpu_gate.h"
#include "flow/engine/plan.h"

namespace headroom::flow {

// A ModelRuntimeRunner in this process. A second thread finishes each frame beside the next.
std::unique_ptr<ModelNode> make_local_model(const NodePlan& plan, GpuGate& gate);

}  // namespace headroom::flow
