#pragma once

#include "optimize/precision/placement.h"

namespace headroom {

// Makes these nodes compute in FP16. Constants are rounded, and a tensor that is read in the other
// type gets one cast, right after its maker. The inputs and outputs of every graph keep their names
// and types. `flow` is of no use afterwards.
void retype_to_fp16(OnnxModel& model, const UseDef& flow, const NodeSet& nodes);

}  // namespace headroom
