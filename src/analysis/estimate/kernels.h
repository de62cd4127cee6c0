// Groups a graph's layers into the kernels that TensorRT would run, and says what each must do.
#pragma once

#include "model/onnx/work.h"
#include "record/platform.h"

namespace headroom {

// Each time is what a device would need at its peak. The cost model weighs them.
struct Kernel {
  // The tensor cores compute whole tiles in whole waves, so this includes the padding.
  double arithmetic_ms = 0;
  double depthwise_ms = 0;
  // This is the arithmetic of convolutions over very few channels, such as a picture's three.
  double narrow_ms = 0;
  double tensors_ms = 0;
  double weights_ms = 0;
  // It multiplies matrices, as a transformer does, and is no convolution.
  bool is_matrix_product = false;
  // It reads what the kernels at these places in the list have written.
  std::vector<size_t> sources = {};
};

// Returns the precision that a GPU with these peaks uses for `wanted`: the next wider one if it
// lacks that, and TF32 for FP32 where that is allowed.
Text precision_on(const Peaks& tops, const std::string& wanted, bool allows_tf32 = true);

// The platform must have its SMs, its peaks and its bandwidth.
std::vector<Kernel> plan_kernels(const GraphWork& work, const PlatformInfo& platform);

}  // namespace headroom
