#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/tensor.h"

namespace headroom {

// This summarizes a model's file.
struct OnnxGraph {
  // A caller must feed these.
  std::vector<TensorSpec> inputs;
  int64_t node_count = 0;
  int64_t parameter_count = 0;
  // This is the version of the standard operators.
  std::optional<int64_t> opset;
  // Most of the weights have this type.
  std::optional<DataType> weight_type;
  // The model has a QuantizeLinear node.
  bool quantizes = false;
  // It also has FP16 tensors, which may be the scales of such nodes.
  bool may_have_fp16_scales = false;
  // The size of this operator's output depends on the data.
  std::optional<std::string> sized_by_data;
  // Each file of external data, named from the model's folder, must have at least this size.
  std::map<std::string, int64_t> external_data;
};

// Reads everything but the weights. Refuses names of external data that leave the model's folder.
OnnxGraph read_onnx(const fs::path& path);

// Returns the model's `metadata_props`, and reads nothing else.
std::map<std::string, std::string> read_onnx_metadata(const fs::path& path);

// Fails unless every file of external data is there, whole, and not a link that leads elsewhere.
void check_external_data(const OnnxGraph& graph, const fs::path& model);

// ONNX Runtime's CPU provider mistreats Q/DQ nodes whose scales are FP16: 1.24 truncates where it
// should round, and 1.24 and 1.32 fuse them into kernels that refuse the type.
// Writes a model into the folder that states the same arithmetic with FP32 scales and casts, and
// returns its path.
fs::path widen_fp16_scales(const fs::path& file, const fs::path& folder);

}  // namespace headroom
