// Holds what the CUPTI plug-in and a runtime's own profiler recorded, on one clock.
#pragma once

#include "base/files.h"
#include "headroom/trace_plugin.h"
#include "runtime/session.h"

namespace headroom {

struct ProcessTrace {
  std::string title;
  Texts texts;
  // The calls are sorted by their start. Calls made inside other calls are left out.
  std::vector<HeadroomTraceEvent> calls;
  std::vector<HeadroomTraceEvent> gpu_work;
  std::vector<LayerSpan> layers;
};

struct Recording {
  std::vector<ProcessTrace> processes;
  Texts problems;
};

// Reads every file of events in a folder.
Recording read_trace(const fs::path& folder);

// Keeps the calls and layers that began between two times, and the work that those calls started.
void keep_between(int64_t start_ns, int64_t end_ns, ProcessTrace& process);

// Returns the Trace Event format, which Perfetto opens. It holds the start of a long trace.
std::string trace_json(const std::vector<ProcessTrace>& processes);

}  // namespace headroom
