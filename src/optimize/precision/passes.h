// These passes rewrite a model on its way to FP16. Each is in a file of its own.
#pragma once

#include <unordered_set>

#include "optimize/precision/use_def.h"

namespace headroom {

using NodeSet = std::unordered_set<const OnnxNode*>;

// Attention masks stand in for minus infinity with constants such as -1e9, which FP16 cannot hold.
// Raises such constants to a value that FP16 holds and that Softmax still turns into 0, wherever
// they lead to nothing but Softmax. Attention can then run in FP16, as one fused kernel.
void shrink_attention_masks(OnnxModel& model);

// Q/DQ nodes take FP16 from opset 19 on. This raises a model in normal form to that, and returns
// false if it cannot: below opset 13, or where the model's own functions name their opsets.
bool raise_opset_for_fp16_scales(OnnxModel& model);

// Decides which nodes compute in FP16, with as few casts between the two types as is safe.
// The nodes in `kept` stay in FP32. So does arithmetic on sizes, positions and constants, and so do
// the last steps to an index or to an operator that needs FP32.
NodeSet choose_fp16_nodes(const UseDef& flow, const NodeSet& kept, const Texts& fp16_inputs);

// Makes these nodes compute in FP16. Constants are rounded, and a tensor that is read in the other
// type gets one cast, right after its maker. The inputs and outputs of every graph keep their names
// and types, but for those `fp16_inputs` that only these nodes read. `flow` is of no use
// afterwards.
void retype_to_fp16(OnnxModel& model, const UseDef& flow, const NodeSet& nodes,
                    const Texts& fp16_inputs);

}  // namespace headroom
