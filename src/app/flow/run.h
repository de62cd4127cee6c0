// From a flow's file to its Record.
#pragma once

#include "app/flow/flow_file.h"
#include "app/run/run.h"

namespace headroom::flow {

// If the node allows that, and its weights cannot be downloaded.
void fall_back_to_stand_in(FileNode& node, Progress& progress);

// `so_far` is shown a partial Record every few seconds.
Outcome run_flow(FlowFile file, const std::vector<std::string>& command, Progress& progress,
                 const RecordListener& so_far);

// Tries its models under each isolation, on some frames of its source and with no sinks.
Outcome compare_isolations(FlowFile file, const std::vector<std::string>& command,
                           Progress& progress);

}  // namespace headroom::flow
