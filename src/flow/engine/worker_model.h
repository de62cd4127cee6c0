#pragma once

#include "flow/engine/gpu_gate.h"
#include "flow/engine/plan.h"
#include "flow/engine/shared_frames.h"

namespace headroom::flow {

// Makes a node that runs its model in a worker process, and starts the worker again if it dies.
std::unique_ptr<ModelNode> make_worker_model(const Plan& flow, const NodePlan& plan,
                                             const NodeSetup& setup, SharedFrames& frames,
                                             GpuGate& gate);

}  // namespace headroom::flow
