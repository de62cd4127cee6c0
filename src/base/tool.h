// Runs another maker's program, which may be slow, print much and fail.
#pragma once

#include "base/child_process.h"
#include "base/progress.h"

namespace headroom {

struct Command {
  Texts arguments;
  // Each entry reads NAME=VALUE.
  Texts environment = {};
};

// All that it prints is added to `log`. Ctrl-C ends it.
ChildExit run_tool(const Command& command, const fs::path& log, std::string_view activity,
                   Progress& progress);

// Shows the log's last useful lines, and returns the end of a message: "; the full log is ...".
std::string show_log_end(const fs::path& log, Progress& progress);

}  // namespace headroom
