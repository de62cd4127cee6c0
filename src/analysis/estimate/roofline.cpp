#include "analysis/estimate/roofline.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/estimate/kernels.h"
#include "hardware/platform/available_memory.h"

namespace headroom {
namespace {

constexpr size_t listed_layers = 30;

constexpr double runtime_memory_mb = 600;
constexpr double jetson_system_mb = 1200;

struct Roof {
  Peaks tops;
  Number gb_per_s;
  Number cache_mb;
  bool is_gpu = true;
  bool allows_tf32 = true;
  // A runtime that picks precisions by itself may use any.
  bool any_precision = false;

  // Of a CPU only FP32 is measured.
  Text precision_for(const std::string& wanted) const {
    if (!is_gpu) return wanted == "fp32" ? precision_on(tops, wanted, false) : Text();
    return precision_on(tops, any_precision ? "fp4" : wanted, allows_tf32);
  }

  Number compute_ms(const LayerWork& layer) const {
    const Text precision = precision_for(layer.precision);
    return precision ? layer.operations / tops.at(*precision) / 1e9 : Number();
  }

  double memory_ms(double bytes) const { return gb_per_s > 0.0 ? bytes / *gb_per_s / 1e6 : 0; }
};

std::string main_precision(const GraphWork& work) {
  std::map<std::string, double> operations = {{"fp32", 0}};
  for (const LayerWork& layer : work.layers) operations[layer.precision] += layer.operations;
  return std::ranges::max_element(operations, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

// No runtime can beat this: only the matrix products count, and only the bytes that no cache holds.
void add_bound(const GraphWork& work, const Roof& roof, Roofline& line) {
  const std::string wanted = main_precision(work);
  const Text precision = roof.precision_for(wanted);
  line.precision = precision.value_or(wanted);
  if (precision) {
    line.tops = roof.tops.at(*precision);
    line.compute_ms = 0;
    for (const LayerWork& layer : work.layers) {
      if (layer.multiply_adds > 0) *line.compute_ms += roof.compute_ms(layer).value_or(0);
    }
    if (*precision != wanted && *precision != "tf32" && !roof.any_precision)
      line.note = fmt::format("it has no {}, so {} is assumed", wanted, *precision);
  } else {
    line.note = fmt::format("its {} ceiling is unknown", wanted);
  }
  line.bandwidth_gb_per_s = roof.gb_per_s;
  if (roof.gb_per_s && roof.cache_mb)
    line.memory_ms = roof.memory_ms(std::max(0.0, work.least_bytes - *roof.cache_mb * 1e6));
  if (!line.memory_ms && !line.note)
    line.note = "its cache or bandwidth is unknown, so only compute is bounded";
  if (!line.compute_ms || !(std::max(line.compute_ms, line.memory_ms) > 0.0)) return;
  line.least_ms = std::max(line.compute_ms, line.memory_ms);
  line.limit = line.memory_ms > line.compute_ms ? "memory" : "compute";
}

// ONNX Runtime names a node that it rewrote after the original's output, or adds a suffix.
std::map<std::string, double> measured_times(const Record& record) {
  std::map<std::string, double> times;
  if (record.profile && record.profile->layer_clock == "host" && record.runtime &&
      record.runtime->device != "cpu")
    return times;
  for (const Layer& layer : record.layers) {
    if (!layer.typical_ms()) continue;
    std::string name = layer.name.substr(0, layer.name.find(" + "));
    if (name.starts_with("fused ")) name.erase(0, 6);
    for (const char* suffix : {"_nchwc", "/MatMulAddFusion", "_token_"})
      name = name.substr(0, name.find(suffix));
    times[name] += *layer.typical_ms();
  }
  return times;
}

std::vector<RooflineLayer> costly_layers(const GraphWork& work, const Roof& roof,
                                         const std::vector<Number>& times) {
  std::vector<RooflineLayer> layers;
  for (size_t i = 0; i < work.layers.size(); ++i) {
    const LayerWork& layer = work.layers[i];
    const double compute_ms = roof.compute_ms(layer).value_or(0);
    const double memory_ms = roof.memory_ms(layer.bytes);
    layers.push_back({layer.name, layer.type, layer.operations, layer.bytes,
                      std::max(compute_ms, memory_ms),
                      memory_ms > compute_ms ? "memory" : "compute", times[i]});
  }
  std::ranges::stable_sort(layers, std::greater(), [](const RooflineLayer& layer) {
    return std::pair(layer.measured_ms, layer.roof_ms);
  });
  layers.resize(std::min(layers.size(), listed_layers));
  return layers;
}

Roof roof_of(const PlatformInfo& platform) {
  return {platform.peak_tops.value_or(Peaks()), platform.bandwidth_gb_per_s, platform.cache_mb};
}

}  // namespace

std::vector<Number> measured_ms_of(const GraphWork& work, const Record& record) {
  const std::map<std::string, double> times = measured_times(record);
  std::vector<Number> found(work.layers.size());
  for (size_t i = 0; i < found.size(); ++i) {
    const LayerWork& layer = work.layers[i];
    for (const std::string& name : {layer.name, layer.output}) {
      if (times.contains(name)) found[i] = times.at(name);
    }
    // A convolution that took in the activation after it goes by that one's output.
    if (i > 0 && layer.multiply_adds == 0 && !times.contains(layer.name) &&
        work.layers[i - 1].multiply_adds > 0 && !found[i - 1])
      found[i - 1] = std::exchange(found[i], {});
  }
  return found;
}

ModelWork describe_work(const GraphWork& work, int64_t batch) {
  ModelWork model{.batch = batch,
                  .weight_bytes = work.weight_bytes,
                  .node_count = work.node_count,
                  .uncounted_types = work.uncounted_types};
  model.counted_share = work.node_count > 0 ? static_cast<double>(work.counted_nodes) /
                                                  static_cast<double>(work.node_count)
                                            : 1;
  for (const LayerWork& layer : work.layers) {
    model.multiply_adds += layer.multiply_adds;
    model.operations += layer.operations;
    model.bytes += layer.bytes;
    if (!contains(model.operator_types, layer.type)) model.operator_types.push_back(layer.type);
  }
  return model;
}

Roofline estimate_on(const GraphWork& work, int64_t batch, const PlatformInfo& platform,
                     const Refinement& refinement) {
  Roofline line{.device = platform.name, .mode = platform.mode, .ceiling = "peak"};
  const Roof roof = roof_of(platform);
  add_bound(work, roof, line);
  if (!platform.peak_tops) line.note = "its clock in this mode is unknown";
  if (line.least_ms)
    line.layers = costly_layers(work, roof, std::vector<Number>(work.layers.size()));
  predict_graph(work, batch, platform, refinement, line);
  line.needed_memory_mb =
      (work.weight_bytes + work.peak_activation_bytes) / 1e6 + runtime_memory_mb;
  if (platform.memory_gb) {
    // A Jetson's GPU shares its memory with the firmware and the system.
    line.available_memory_mb =
        *platform.memory_gb * 1e3 - (platform.target_host == "aarch64" ? jetson_system_mb : 0);
    line.fits = line.needed_memory_mb <= line.available_memory_mb;
  }
  return line;
}

Roofline estimate_on(const LanguageModel& model, const PlatformInfo& platform,
                     const Refinement& refinement) {
  Roofline line{.device = platform.name,
                .mode = platform.mode,
                .precision = model.quantization.value_or(""),
                .ceiling = "peak"};
  line.bandwidth_gb_per_s = platform.bandwidth_gb_per_s;
  if (platform.bandwidth_gb_per_s > 0.0) {
    line.least_ms = line.memory_ms =
        roof_of(platform).memory_ms(static_cast<double>(model.active_bytes));
    line.limit = "memory";
  }
  if (!platform.peak_tops) line.note = "its clock in this mode is unknown";
  predict_tokens(model, platform, refinement, line);
  line.needed_memory_mb = static_cast<double>(model.needed_bytes.value_or(0)) / 1e6;
  if (const auto room = platform_memory(platform)) {
    line.available_memory_mb = static_cast<double>(room->bytes) / 1e6;
    line.fits = line.needed_memory_mb <= line.available_memory_mb;
  }
  return line;
}

std::optional<Roofline> place_under_ceiling(const GraphWork& work, const Record& record) {
  const RuntimeInfo runtime = record.runtime.value_or(RuntimeInfo{.device = "cuda"});
  const bool is_gpu = runtime.device.starts_with("cuda");
  if (!is_gpu && runtime.device != "cpu") return {};
  Roof roof = is_gpu && record.platform ? roof_of(*record.platform) : Roof();
  roof.is_gpu = is_gpu;
  roof.allows_tf32 = runtime.tf32 != false;
  roof.any_precision = runtime.settings.contains("TensorrtExecutionProvider");
  const auto& probed = record.ceiling;
  if (probed) {
    for (const auto& [precision, tops] : probed->tops) roof.tops[precision] = tops;
    if (probed->bandwidth_gb_per_s) roof.gb_per_s = probed->bandwidth_gb_per_s;
    roof.cache_mb = std::max(roof.cache_mb, probed->cache_mb);
    // A probe of some precisions only says nothing of the others, which may be faster.
    const std::string wanted = main_precision(work);
    const bool lacks_wanted =
        !roof.tops.contains(wanted == "fp32" && is_gpu && roof.allows_tf32 ? "tf32" : wanted);
    if (lacks_wanted && !record.platform) roof.tops.clear();
  }
  if (roof.tops.empty()) return {};

  Roofline line{.device = is_gpu && record.platform ? record.platform->name : runtime.device};
  if (record.platform) line.mode = record.platform->mode;
  add_bound(work, roof, line);
  line.ceiling = probed && probed->tops.contains(line.precision) ? "measured" : "peak";
  if (record.timing) line.measured_ms = typical_ms(*record.timing);
  // Several streams share the device, so each inference has only its part of the time.
  if (record.timing && record.timing->streams > 1 && !record.timing->rate_hz &&
      record.timing->inferences_per_s > 0.0)
    line.measured_ms = 1e3 / *record.timing->inferences_per_s;
  if (line.least_ms && line.measured_ms) line.headroom = *line.measured_ms / *line.least_ms;
  if (line.tops) line.layers = costly_layers(work, roof, measured_ms_of(work, record));
  return line;
}

}  // namespace headroom
