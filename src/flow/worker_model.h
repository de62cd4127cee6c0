#pragma once

#include "flow/gpu_gate.h"
#include "flow/plan.h"
#include "flow/shared_frames.h"

namespace headroom::flow {

// A ModelRuntimeRunner in a worker, which is started again if it dies.
std::unique_ptr<ModelNode> make_worker_model(const Plan& flow, const NodePlan& plan,
                                             const Setup& setup, SharedFrames& frames,
                                             GpuGate& gate);

}  // namespace headroom::flow
