// These functions take a flow's file to its Record.
#pragma once

#include "app/flow/flow_file.h"
#include "app/run/run.h"

namespace headroom::flow {

// Replaces the node's model by its stand-in, if it has one and its weights cannot be downloaded.
void fall_back_to_stand_in(FileNode& node, Progress& progress);

// Runs the flow to its end. `so_far` is shown a partial Record every few seconds.
Outcome run_flow(FlowFile file, const std::vector<std::string>& command, Progress& progress,
                 const RecordListener& so_far);

// Tries the flow's models under each isolation, on some frames of its source and with no sinks.
Outcome compare_isolations(FlowFile file, const std::vector<std::string>& command,
                           Progress& progress);

}  // namespace headroom::flow
