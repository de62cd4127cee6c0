// These functions take a flow's file to its Record.
#pragma once

#include "app/flow/flow_file.h"
#include "app/run/run.h"

namespace headroom::flow {

// Replaces the node's model by its stand-in, if it has one and its weights cannot be downloaded.
void fall_back_to_stand_in(FileNode& node, Progress& progress);

// Runs the flow to its end, and shows `so_far` a partial Record every few seconds. To compare the
// isolations, it tries the models under each, on some frames of the source and with no sinks.
Outcome run_flow(FlowFile file, bool compares_isolations, const Texts& command, Progress& progress,
                 const RecordListener& so_far);

}  // namespace headroom::flow
