// Decides which nodes compute in FP16, with as few casts between the two types as is safe.
#pragma once

#include <unordered_set>

#include "optimize/precision/use_def.h"

namespace headroom {

using NodeSet = std::unordered_set<const OnnxNode*>;

// The nodes in `kept` stay in FP32. So does arithmetic on sizes, positions and constants, and so do
// the last steps to an index or to an operator that needs FP32.
NodeSet choose_fp16_nodes(const UseDef& flow, const NodeSet& kept);

}  // namespace headroom
