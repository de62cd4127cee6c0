// Turns a trace into a Record's tables.
#pragma once

#include "measure/trace.h"
#include "record/record.h"

namespace headroom {

// Fills in the kernels, copies and API calls, and the GPU's busy and idle time.
void summarize_gpu(const Recording& trace, Record& record);

// A layer on a GPU only launches its kernels, so its time is theirs, and not its own on the host.
void summarize_layers(const ProcessTrace& process, int64_t inferences, Record& record);

}  // namespace headroom
