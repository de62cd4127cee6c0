#pragma once

#include "flow/engine/flow_graph.h"

namespace headroom::flow {

// Plays the first frames of the only source to each model alone, to all as fast as they go, and to
// all at the source's rate. The nodes' counts are then of that last part.
IsolationTrial run_isolation_trial(FlowState& state, FlowGraph& graph);

}  // namespace headroom::flow
