#pragma once

#include "flow/nodes/node.h"

namespace headroom::flow {

// Gives the frames of a pipeline until it ends, and tells whether it is live as soon as that is
// known. With `gpu`, they go there through a Jetson's NVMM.
void read_pipeline(const NodeSetup& setup, const std::string& description, SourceGpu* gpu,
                   double timeout_s, const Emit& emit, bool& is_live);

}  // namespace headroom::flow
