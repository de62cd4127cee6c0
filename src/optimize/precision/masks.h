// Attention masks stand in for minus infinity with constants such as -1e9, which FP16 cannot hold.
#pragma once

#include "model/onnx/onnx_model.h"

namespace headroom {

// Raises such constants to a value that FP16 holds and that Softmax still turns into 0, wherever
// they lead to nothing but Softmax. Attention can then run in FP16, as one fused kernel.
void shrink_attention_masks(OnnxModel& model);

}  // namespace headroom
