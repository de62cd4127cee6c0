// Converts an ONNX model to FP16 for every runtime and compiler, with no Python. In a quantized
// model, it converts the layers that are not quantized and the scales of the Q/DQ nodes.
#pragma once

#include "base/files.h"
#include "base/text.h"
#include "record/optimization.h"

namespace headroom {

struct Fp16Request {
  fs::path input;
  fs::path output;
  // This folder takes files that are thrown away.
  fs::path scratch;
  bool simplify = true;
  // These layers, by name or operator, stay in FP32.
  Texts keep_precision = {};
  // So do this many of those whose weights lose most by rounding.
  size_t keep_worst = 0;
  // Each sample is a .npy file for each input.
  std::vector<Texts> samples = {};
  // These inputs become FP16 themselves, unless a layer in FP32 reads them.
  Texts fp16_inputs = {};
};

// Returns the result's precision, its worst layers, and notes that name what stays in FP32.
OptimizationStep convert_to_fp16(const Fp16Request& request);

}  // namespace headroom
