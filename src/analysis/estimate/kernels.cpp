#include "analysis/estimate/kernels.h"

#include <cmath>
#include <set>

namespace headroom {
namespace {

constexpr std::string_view pointwise_types =
    " Abs Add And BatchNormalization Cast Ceil Celu Clip Cos Div Elu Equal Erf Exp Floor Gelu "
    "Greater GreaterOrEqual HardSigmoid HardSwish LeakyRelu Less LessOrEqual Log Max Min Mish Mod "
    "Mul Neg Not Or PRelu Pow QuantizeLinear Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus "
    "Sqrt Sub Sum Swish Tanh Transpose Where ";
constexpr std::string_view moving_types = " Expand Gather Pad Slice Split Tile ";
// A concatenation must copy what these give. Other layers write straight into it.
constexpr std::string_view unplaceable_types = " Concat Resize Slice Split ";

struct Tile {
  double rows;
  double columns;
  // A small tile loads more for each product, so it reaches only this share of a large one's rate.
  double efficiency;
};
constexpr std::array<Tile, 6> tiles = {
    {{256, 128, 1}, {128, 128, 1}, {128, 64, 0.85}, {64, 64, 0.7}, {128, 32, 0.6}, {64, 32, 0.5}}};

bool is_of(const LayerWork& layer, std::string_view types) {
  return contains(types, " " + layer.type + " ");
}

double element_bytes(const LayerWork& layer) {
  return bits_of_precision(layer.precision).value_or(64) / 8.0;
}

double round_up(double count, double step) { return std::ceil(count / step) * step; }

bool is_depthwise(const LayerWork& layer) { return layer.depthwise && layer.taps > 1; }

bool is_narrow(const LayerWork& layer) { return layer.taps > 1 && layer.depth <= 8 * layer.taps; }

double weight_bytes(const LayerWork& layer) {
  if (layer.multiply_adds <= 0 || layer.has_no_weights) return 0;
  const double count = static_cast<double>(layer.columns) * static_cast<double>(layer.depth) *
                       static_cast<double>(layer.groups);
  return std::min(count * element_bytes(layer), layer.bytes - layer.output_bytes);
}

// Returns the operations of the tiling that ends first.
double tiled_operations(const LayerWork& layer, double sm_count) {
  const auto columns = static_cast<double>(std::max<int64_t>(layer.columns, 1));
  const auto groups = static_cast<double>(std::max<int64_t>(layer.groups, 1));
  const auto taps = static_cast<double>(std::max<int64_t>(layer.taps, 1));
  const auto depth = static_cast<double>(layer.depth);
  const double rows = layer.multiply_adds / (columns * depth * groups);
  // A picture's three channels have kernels of their own.
  const double alignment = depth <= 4 * taps           ? 4
                           : element_bytes(layer) <= 1 ? 32
                                                       : 16 / element_bytes(layer);
  const double padded_depth = round_up(depth / taps, alignment) * taps;
  double least = INFINITY;
  for (const Tile& tile : tiles) {
    const double count = std::ceil(rows / tile.rows) * std::ceil(columns / tile.columns) * groups;
    least = std::min(least, round_up(count, sm_count) * tile.rows * tile.columns / tile.efficiency);
  }
  return 2 * least * padded_depth;
}

class Fusion {
 public:
  explicit Fusion(const GraphWork& work)
      : layers_(work.layers), users_(layers_.size()), group_of_(layers_.size()) {
    for (size_t index = 0; index < layers_.size(); ++index) {
      // The kernel that reads a quantized tensor takes it as it is.
      for (size_t& source : layers_[index].sources) source = behind_dequantizing(source);
      if (layers_[index].type == "DequantizeLinear") continue;
      for (const size_t source : layers_[index].sources) users_[source].push_back(index);
    }
    for (const size_t end : work.ends) ends_.insert(behind_dequantizing(end));
    for (size_t index = 0; index < layers_.size(); ++index) place(index);
  }

  std::vector<Kernel> kernels_on(const PlatformInfo& platform) const {
    std::vector<Kernel> kernels;
    if (groups_.empty()) return kernels;
    for (const Group& group : groups_) kernels.push_back(kernel_of(group, platform));
    // The caller's tensors are in FP32 and in planes, so one kernel converts them at each end.
    double input = 0;
    double outputs = 0;
    for (const LayerWork& layer : layers_) {
      if (!layer.sources.empty() || layer.type == "Gather") continue;
      input = std::max(input, converting(layer, read_bytes(layer)));
    }
    for (const size_t end : ends_) outputs += converting(layers_[end], layers_[end].output_bytes);
    for (const double bytes : {input, outputs})
      kernels.push_back({.tensors_ms = bytes / platform.bandwidth_gb_per_s.value() / 1e6});
    return kernels;
  }

 private:
  // A group holds the places of its layers, and is named by the first.
  using Group = std::vector<size_t>;

  static double read_bytes(const LayerWork& layer) {
    return layer.bytes - layer.output_bytes - weight_bytes(layer);
  }

  static double converting(const LayerWork& layer, double bytes) {
    return bytes * (1 + (4 / element_bytes(layer)));
  }

  size_t behind_dequantizing(size_t index) const {
    const LayerWork& layer = layers_[index];
    return layer.type == "DequantizeLinear" && !layer.sources.empty() ? layer.sources[0] : index;
  }

  double copied_by(const LayerWork& concatenation) const {
    double bytes = 0;
    for (const size_t index : concatenation.sources) {
      const LayerWork& source = layers_[index];
      if (users_[index].size() > 1 || is_of(source, unplaceable_types))
        bytes += source.output_bytes / (source.type == "Split" ? 2 : 1);
    }
    return std::min(bytes, concatenation.output_bytes);
  }

  bool joins(const LayerWork& layer, const Group& group) const {
    const LayerWork& first = layers_[group[0]];
    const bool is_product = first.multiply_adds > 0;
    if (contains(first.type, "Pool") || first.type == "Resize") return false;
    if (is_of(layer, pointwise_types))
      return !is_product || layer.output_bytes <= 4 * first.output_bytes;
    if (is_of(layer, moving_types)) return !is_product;
    // A normalization that was exported in pieces is put together again.
    if (layer.type.starts_with("Reduce")) return first.type.starts_with("Reduce");
    // Attention is one kernel, except in FP32.
    if (!is_product || !first.has_no_weights || element_bytes(first) > 2) return false;
    const auto count = [&](const char* type) {
      return count_if(group, [&](size_t index) { return layers_[index].type == type; });
    };
    return layer.type == "Softmax" ||
           (layer.has_no_weights && count("Softmax") == 1 && count("MatMul") == 1);
  }

  void place(size_t index) {
    const LayerWork& layer = layers_[index];
    if (layer.type == "DequantizeLinear" || (layer.type == "Concat" && copied_by(layer) <= 0))
      return;
    // A layer can only follow the last of the kernels that it waits for.
    std::optional<size_t> group;
    for (const size_t source : layer.sources) group = std::max(group, group_of_[source]);
    if (!group || !joins(layer, groups_[*group])) {
      group = groups_.size();
      groups_.emplace_back();
    }
    groups_[*group].push_back(index);
    group_of_[index] = group;
  }

  // What stays inside a kernel never reaches the memory.
  double tensor_bytes(const Group& group) const {
    const LayerWork& first = layers_[group[0]];
    if (first.type == "Concat" && group.size() == 1) return 2 * copied_by(first);
    const auto is_outside = [&](size_t index) { return group_of_[index] != group_of_[group[0]]; };
    double bytes = read_bytes(first);
    std::set<size_t> read(first.sources.begin(), first.sources.end());
    for (const size_t index : group) {
      for (const size_t source : layers_[index].sources) {
        if (is_outside(source) && read.insert(source).second)
          bytes += std::min(layers_[source].output_bytes, layers_[group.back()].output_bytes);
      }
      if (ends_.contains(index) || any_of(users_[index], is_outside))
        bytes += layers_[index].output_bytes;
    }
    return bytes;
  }

  // A concatenation that is no kernel passes its sources on.
  void add_sources(const LayerWork& layer, size_t own, std::vector<size_t>& sources) const {
    for (const size_t index : layer.sources) {
      if (const auto group = group_of_[index]; !group) {
        add_sources(layers_[index], own, sources);
      } else if (*group < own && !contains(sources, *group)) {
        sources.push_back(*group);
      }
    }
  }

  Kernel kernel_of(const Group& group, const PlatformInfo& platform) const {
    const LayerWork& first = layers_[group[0]];
    const Peaks& tops = platform.peak_tops.value();
    const double bytes_per_ms = platform.bandwidth_gb_per_s.value() * 1e6;
    const bool is_product = first.multiply_adds > 0;
    // Only products run in fewer than 16 bits, and only if the GPU has the format.
    const std::string precision = precision_on(tops, first.precision).value_or("fp32");
    const double ran_bytes =
        std::max(bits_of_precision(precision).value() / 8.0, is_product ? 0.0 : 2.0);
    const double widening = std::max(1.0, ran_bytes / element_bytes(first));
    Kernel kernel{.tensors_ms = widening * tensor_bytes(group) / bytes_per_ms,
                  .weights_ms = widening * weight_bytes(first) / bytes_per_ms,
                  .is_matrix_product = is_product && !contains(first.type, "Conv")};
    for (const size_t index : group) {
      const LayerWork& layer = layers_[index];
      add_sources(layer, *group_of_[index], kernel.sources);
      if (is_depthwise(layer)) {
        kernel.depthwise_ms += layer.operations / tops.at("fp32") / 1e9;
      } else if (layer.multiply_adds > 0) {
        (is_narrow(layer) ? kernel.narrow_ms : kernel.arithmetic_ms) +=
            tiled_operations(layer, static_cast<double>(platform.sm_count.value())) /
            tops.at(precision) / 1e9;
      }
    }
    return kernel;
  }

  std::vector<LayerWork> layers_;
  std::vector<std::vector<size_t>> users_;
  std::vector<std::optional<size_t>> group_of_;
  std::vector<Group> groups_;
  std::set<size_t> ends_;
};

}  // namespace

Text precision_on(const Peaks& tops, const std::string& wanted, bool allows_tf32) {
  Texts order = {"fp4", "fp8", "int8", "bf16", "fp16", "tf32", "fp32"};
  if (!allows_tf32) std::erase(order, "tf32");
  const auto start = std::ranges::find(order, allows_tf32 && wanted == "fp32" ? "tf32" : wanted);
  const auto found = std::find_if(start, order.end(), [&](const auto& name) {
    return tops.contains(name) && tops.at(name) > 0;
  });
  return found != order.end() ? *found : Text();
}

std::vector<Kernel> plan_kernels(const GraphWork& work, const PlatformInfo& platform) {
  return Fusion(work).kernels_on(platform);
}

}  // namespace headroom
