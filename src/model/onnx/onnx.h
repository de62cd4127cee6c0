#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/tensor.h"

namespace headroom {

struct OnnxGraph {
  std::vector<TensorSpec> inputs;  // Those that a caller must feed.
  int64_t node_count = 0;
  int64_t parameter_count = 0;
  // The type that most of the weights have.
  std::optional<DataType> weight_type;
  // Whether it has Q/DQ nodes and FP16 tensors, which may be their scales.
  bool may_have_fp16_scales = false;
  // Files of external data, relative to the model's folder, and the least size that each must have.
  std::map<std::string, int64_t> external_data;
};

// Reads everything but the weights. Refuses names of external data that leave the model's folder.
OnnxGraph read_onnx(const fs::path& path);

// Fails unless every file of external data is there, whole, and not a link that leads elsewhere.
void check_external_data(const OnnxGraph& graph, const fs::path& model);

}  // namespace headroom
