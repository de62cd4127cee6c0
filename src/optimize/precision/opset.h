#pragma once

#include "model/onnx/onnx_model.h"

namespace headroom {

// Q/DQ nodes take FP16 from opset 19 on. This raises a model in normal form to that, and returns
// false if it cannot: below opset 13, or where the model's own functions name their opsets.
bool raise_opset_for_fp16_scales(OnnxModel& model);

}  // namespace headroom
