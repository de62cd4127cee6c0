// Counts a graph's operations and bytes, layer by layer, without running it.
#pragma once

#include "model/onnx/static_tensor.h"

namespace headroom {

struct LayerWork {
  std::string name;
  std::string type;
  std::string output;
  // This is "fp32", "fp16", "bf16", "fp64", "int8" or "fp8".
  std::string precision;
  double multiply_adds = 0;
  double operations = 0;
  // This counts all that the layer reads and writes.
  double bytes = 0;
  // Each output channel has its own input channel, which tensor cores cannot help with.
  bool depthwise = false;
  // The layer reads the results of the layers at these places in the list.
  std::vector<size_t> sources = {};
  double output_bytes = 0;
  // A product's result has this many columns, each the sum of `depth` terms. A convolution's
  // columns are the channels of one group, and `taps` of its terms come from each input channel.
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t taps = 1;
  // A product is this many separate ones, as for each head of attention or each group of channels.
  int64_t groups = 1;
  // Both factors are computed, so that the layer has no weights.
  bool has_no_weights = false;
};

// What a runtime can work out beforehand, and what no output needs, is not in it.
struct GraphWork {
  std::vector<LayerWork> layers;
  int64_t node_count = 0;
  int64_t counted_nodes = 0;
  Texts uncounted_types;
  // The model gives the results of the layers at these places.
  std::vector<size_t> ends;
  double weight_bytes = 0;
  // Any implementation must read or write this much: the inputs, the outputs and each matrix of
  // weights.
  double least_bytes = 0;
  double peak_activation_bytes = 0;
};

// `inputs` have their shapes. With `precision`, floats are counted as if they were of that type.
GraphWork count_work(const OnnxBody& graph, const std::map<std::string, StaticTensor>& inputs,
                     const std::optional<std::string>& precision);

// Returns nothing if the precision is none of fp32, tf32, fp16, bf16, fp8, int8 and fp4.
std::optional<int> bits_of_precision(const std::string& precision);

}  // namespace headroom
