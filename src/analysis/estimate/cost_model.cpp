#include "analysis/estimate/cost_model.h"

#include <cmath>

#include "analysis/estimate/kernels.h"
#include "base/document.h"
#include "base/embedded.h"

namespace headroom {
namespace {

using Costs = std::map<std::string, double>;

Costs costs_of(const std::string& architecture) {
  constexpr const char* path = "src/analysis/estimate/costs.yml";
  static const Node document = parse_document(embedded_file(path), path);
  Costs costs;
  for (const Node& entry : document.find(architecture)->children)
    costs[entry.key] = parse_number(entry.text).value();
  return costs;
}

// A range is as far above the expected time as below it, by a factor of e to the spread.
class Range {
 public:
  explicit Range(double spread) : squares_(spread * spread) {}

  void widen(bool applies, double spread, std::string doubt) {
    if (!applies) return;
    squares_ += spread * spread;
    doubts_.push_back(std::move(doubt));
  }

  void set_around(double expected_ms, Roofline& line) const {
    const double factor = std::exp(std::sqrt(squares_));
    const double least_ms = line.least_ms.value_or(0);
    line.expected_ms = expected_ms;
    line.likely_ms = {std::min(expected_ms, std::max(expected_ms / factor, least_ms)),
                      expected_ms * factor};
    line.doubts = doubts_;
  }

 private:
  double squares_;
  Texts doubts_;
};

// A GPU that the table has no figures of borrows the constants of the most similar one.
Costs costs_for(const PlatformInfo& platform, const Refinement& refinement, bool is_graph,
                Range& range) {
  const double capability = parse_number(platform.compute_capability.value_or("")).value_or(0);
  const bool is_jetson = platform.target_host == "aarch64";
  const bool is_hopper = is_graph && platform.compute_capability == "9.0";
  const std::string architecture = is_hopper           ? "hopper"
                                   : capability >= 8.9 ? "thor"
                                   : capability >= 8   ? "orin"
                                                       : "xavier";
  const bool is_fitted =
      is_jetson && contains(Texts{"7.2", "8.7", "11.0"}, platform.compute_capability);
  range.widen(is_hopper, 0.2, "This kind of GPU is fitted to a few classifiers in TensorRT-RTX.");
  range.widen(!is_fitted && !is_hopper, 0.45, "No published figure is of this kind of GPU.");
  range.widen(is_fitted && architecture == "thor", 0.15, "Few published figures are of Thor.");
  range.widen(is_fitted && architecture == "xavier", 0.25,
              "The published figures of Xavier are few, and of old software.");
  range.widen(in_fastest_mode(platform).peak_tops != platform.peak_tops, 0.15,
              "Few published figures are of the lower power modes.");
  Costs costs = costs_of(architecture);
  const double fitted_arithmetic = costs.at("arithmetic");
  // A probe's figures and the fitted ones count alike.
  for (const auto& [name, share] : {std::pair("arithmetic", refinement.peak_share),
                                    {"weights", refinement.bandwidth_share},
                                    {"token_bytes", refinement.bandwidth_share}}) {
    if (share > 0.0 && costs.contains(name)) costs[name] = std::sqrt(costs.at(name) / *share);
  }
  costs["narrow"] *= costs.at("arithmetic") / fitted_arithmetic;
  return costs;
}

// The fitted constants count as one more run, so that a single odd model cannot decide.
double factor_of_runs(const Refinement& refinement) {
  const double sum =
      sum_of(refinement.run_ratios, [](const auto& run) { return std::log(run.second); });
  return std::exp(sum / static_cast<double>(refinement.run_ratios.size() + 1));
}

Text name_sources(const Refinement& refinement, size_t run_count) {
  Texts sources;
  if (refinement.peak_share || refinement.bandwidth_share) sources.emplace_back("a probe");
  if (run_count > 0)
    sources.push_back(fmt::format("the runs of {} model{}", run_count, run_count > 1 ? "s" : ""));
  return sources.empty() ? Text() : join(sources, " and ");
}

double ms_of_cycles(double cycles, const PlatformInfo& platform) {
  return cycles / platform.gpu_clock_mhz.value() / 1e3;
}

}  // namespace

bool can_predict(const PlatformInfo& platform) {
  const Peaks tops = platform.peak_tops.value_or(Peaks());
  return tops.contains("fp32") && tops.at("fp32") > 0 && platform.sm_count > 0 &&
         platform.gpu_clock_mhz > 0.0 && platform.bandwidth_gb_per_s > 0.0;
}

PlatformInfo in_fastest_mode(PlatformInfo platform) {
  const auto speed_of = [](const auto& one) {
    return one.gpu_clock_mhz.value_or(0) * static_cast<double>(one.sm_count.value_or(0)) *
           one.bandwidth_gb_per_s.value_or(0);
  };
  for (const PowerMode& mode : std::vector(platform.modes)) {
    if (speed_of(mode) <= speed_of(platform)) continue;
    std::tie(platform.mode, platform.gpu_clock_mhz, platform.sm_count, platform.peak_tops,
             platform.memory_clock_mhz, platform.bandwidth_gb_per_s) =
        std::tie(mode.name, mode.gpu_clock_mhz, mode.sm_count, mode.peak_tops,
                 mode.memory_clock_mhz, mode.bandwidth_gb_per_s);
  }
  return platform;
}

void predict_graph(const GraphWork& work, int64_t batch, const PlatformInfo& platform,
                   const Refinement& refinement, Roofline& line) {
  if (!can_predict(platform) || work.layers.empty()) return;
  Range range(0.14);
  const Costs costs = costs_for(platform, refinement, true, range);
  const double factor = factor_of_runs(refinement);
  std::map<std::string, double> parts = {{"arithmetic", 0}, {"memory", 0}, {"launch", 0}};
  double matrices_ms = 0;
  double depthwise_ms = 0;
  const double launch_ms = factor * ms_of_cycles(costs.at("launch_cycles"), platform);
  // Each kernel would end at this time, if it waited only for its own inputs.
  std::vector<double> ends_ms;
  for (const Kernel& kernel : plan_kernels(work, platform)) {
    const double arithmetic_ms = (costs.at("arithmetic") * kernel.arithmetic_ms) +
                                 (costs.at("depthwise") * kernel.depthwise_ms) +
                                 (costs.at("narrow") * kernel.narrow_ms);
    const double memory_ms =
        (costs.at("tensors") * kernel.tensors_ms) + (costs.at("weights") * kernel.weights_ms);
    const double ms = factor * std::max(arithmetic_ms, memory_ms);
    parts[arithmetic_ms > memory_ms ? "arithmetic" : "memory"] += ms;
    parts["launch"] += launch_ms;
    double start_ms = 0;
    for (const size_t source : kernel.sources) start_ms = std::max(start_ms, ends_ms.at(source));
    ends_ms.push_back(start_ms + ms + launch_ms);
    matrices_ms += kernel.is_matrix_product ? ms : 0;
    depthwise_ms += kernel.depthwise_ms > 0 ? ms : 0;
  }
  const double in_turn_ms = sum_of(parts, [](const auto& part) { return part.second; });
  double expected_ms = in_turn_ms;
  if (!ends_ms.empty()) {
    expected_ms -= costs.at("overlap") * (in_turn_ms - std::ranges::max(ends_ms));
    for (auto& [name, ms] : parts) ms *= expected_ms / in_turn_ms;
  }
  // No fit may promise more than the peaks allow.
  if (const double lacking_ms = line.least_ms.value_or(0) - expected_ms; lacking_ms > 0) {
    parts[line.limit == "memory" ? "memory" : "arithmetic"] += lacking_ms;
    expected_ms += lacking_ms;
  }
  const auto has = [&](const Texts& values, std::string LayerWork::* field) {
    return any_of(work.layers,
                  [&](const LayerWork& layer) { return contains(values, layer.*field); });
  };
  range.widen(matrices_ms > 0.25 * expected_ms, 0.2,
              "Few published figures are of transformers, whose time depends on whether TensorRT "
              "fuses their attention.");
  range.widen(depthwise_ms > 0.08 * expected_ms, 0.12,
              "Few published figures are of models with many depthwise convolutions.");
  range.widen(parts["launch"] > 0.6 * expected_ms, 0.2,
              "Most of the time is in launching kernels, which a CUDA graph shortens and a busy "
              "CPU lengthens.");
  range.widen(batch > 1, 0.15, "The published figures are for a batch of 1.");
  range.widen(has({"fp8", "fp4"}, &LayerWork::precision), 0.25,
              "Hardly any published figure is in FP8 or FP4.");
  range.widen(
      has({"LSTM", "GRU", "RNN", "TopK", "GridSample", "DeformConv", "RoiAlign"}, &LayerWork::type),
      0.25, "It has recurrent, sorting or sampling layers, which no fitted model has.");
  range.widen(work.counted_nodes < work.node_count, 0.4,
              "A part of the graph could not be counted, so it may take longer.");
  range.set_around(expected_ms, line);
  line.expected_parts_ms = parts;
  line.refined_by = name_sources(refinement, refinement.run_ratios.size());
}

void predict_tokens(const LanguageModel& model, const PlatformInfo& platform,
                    const Refinement& refinement, Roofline& line) {
  if (!can_predict(platform) || model.active_bytes <= 0) return;
  Range range(0.25);
  const Costs costs = costs_for(platform, refinement, false, range);
  range.widen(platform.compute_capability == "7.2", 0.35,
              "No published figure is of a language model on Xavier.");
  range.widen(model.expert_count > 1, 0.2, "Runtimes differ much on a mixture of experts.");
  range.widen(model.active_bytes < 500'000'000, 0.25,
              "So small a model waits for the host as much as for the memory.");
  const double bytes = static_cast<double>(model.active_bytes) +
                       (static_cast<double>(model.kv_cache_bytes.value_or(0)) / 2);
  const double operations = 2 * static_cast<double>(model.active_parameter_count.value_or(0));
  const Peaks& tops = platform.peak_tops.value();
  const double memory_ms =
      costs.at("token_bytes") * bytes / platform.bandwidth_gb_per_s.value() / 1e6;
  // The CUDA cores unpack the weights, which binds in the low power modes.
  const double arithmetic_ms = costs.at("token_arithmetic") * operations / tops.at("fp32") / 1e9;
  const double launch_ms =
      static_cast<double>(model.layer_count.value_or(0)) *
      ms_of_cycles(costs.at(model.expert_count > 1 ? "expert_layer_cycles" : "layer_cycles"),
                   platform);
  line.expected_parts_ms = {
      {memory_ms > arithmetic_ms ? "memory" : "arithmetic", std::max(memory_ms, arithmetic_ms)},
      {"launch", launch_ms}};
  range.set_around(std::max(memory_ms, arithmetic_ms) + launch_ms, line);
  line.decode_tokens_per_s = 1e3 / line.expected_ms.value();
  const double prompt_ms =
      costs.at(model.expert_count > 1 ? "expert_prompt_arithmetic" : "prompt_arithmetic") *
      predicted_prompt_tokens * operations / tops.at(precision_on(tops, "fp16").value()) / 1e9;
  line.first_token_ms = prompt_ms + line.expected_ms.value();
  line.prefill_tokens_per_s = 1e3 * predicted_prompt_tokens / *line.first_token_ms;
  line.refined_by = name_sources({.bandwidth_share = refinement.bandwidth_share}, 0);
}

}  // namespace headroom
