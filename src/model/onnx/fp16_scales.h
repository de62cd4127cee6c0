// ONNX Runtime's CPU provider mistreats Q/DQ nodes whose scales are FP16: 1.24 truncates where it
// should round, and 1.24 and 1.32 fuse them into kernels that refuse the type.
#pragma once

#include "base/files.h"

namespace headroom {

// Writes a model into the folder that states the same arithmetic with FP32 scales and casts, and
// returns its path.
fs::path widen_fp16_scales(const fs::path& file, const fs::path& folder);

}  // namespace headroom
