// Measures how large each FP32 tensor gets on samples. A CPU computes FP16 layers in FP32, so
// running the converted model there would hide what overflows on a GPU.
#pragma once

#include <unordered_map>

#include "model/onnx/onnx_model.h"

namespace headroom {

// Maps a tensor to its largest magnitude. A tensor that was not computed, or that is infinite even
// in FP32, has no entry.
using TensorPeaks = std::unordered_map<std::string, float>;

struct Ranges {
  TensorPeaks peaks;
  size_t sample_count = 0;
  // If the model did not run whole, this is ONNX Runtime's reason.
  std::string failure;
};

// The model is in normal form. Each sample is a .npy file for each input. The more work the model
// is, the fewer samples are used. Where it has operators that ONNX Runtime lacks, the layers that
// do not depend on those are measured.
Ranges measure_ranges(const OnnxModel& model, const std::vector<std::vector<std::string>>& samples,
                      const fs::path& scratch);

}  // namespace headroom
