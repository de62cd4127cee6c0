#include "analysis/estimate/normality.h"

#include "analysis/estimate/cost_model.h"
#include "analysis/estimate/published.h"
#include "analysis/estimate/roofline.h"
#include "base/stats/descriptive.h"
#include "record/units.h"

namespace headroom {
namespace {

// Returns a line with an expected time and a range, or with neither.
using Predictor = std::function<Roofline(const PlatformInfo&, const Text& precision)>;

// Published figures of one model agree within this, where their conditions are the same.
constexpr double published_margin = 1.15;

// Returns the precision in the table's words. A loaded engine does not tell its own.
Text logged_precision(const Record& record) {
  if (record.request && !record.request->precisions.empty())
    return record.request->precisions.back();
  const std::map<Text, std::string> names = {
      {"float32", "fp32"}, {"float16", "fp16"}, {"int8", "int8"}};
  const auto* found = record.runtime ? find_value(names, record.runtime->precision) : nullptr;
  return found != nullptr ? *found : Text();
}

Predictor predictor_from(const std::vector<PublishedFigure>& figures, const std::string& ran,
                         const PlatformInfo& fastest) {
  return [&figures, ran, fastest](const PlatformInfo& platform, const Text& precision) {
    const auto same = filtered(figures, [&](const PublishedFigure& figure) {
      return figure.precision == precision.value_or(ran);
    });
    Roofline line{.precision = precision.value_or(ran)};
    const auto differs = [&](const PublishedFigure& one) { return one.input != same[0].input; };
    if (same.empty() || any_of(same, differs)) return line;
    // A detector's time on Orin is about two fifths arithmetic, two fifths memory and a fifth
    // launches.
    const double factor =
        (0.4 * fastest.peak_tops.value().at("fp32") / platform.peak_tops.value().at("fp32")) +
        (0.4 * fastest.bandwidth_gb_per_s.value() / platform.bandwidth_gb_per_s.value()) +
        (0.2 * fastest.gpu_clock_mhz.value() / platform.gpu_clock_mhz.value());
    const std::vector<double> times = collect(same, &PublishedFigure::latency_ms);
    const double margin = factor > 1.01 ? published_margin * published_margin : published_margin;
    line.expected_ms = factor * median(times);
    line.likely_ms = {factor * std::ranges::min(times) / margin,
                      factor * std::ranges::max(times) * margin};
    return line;
  };
}

// Returns the platform at the clocks that were seen under load, or that its limits allow.
PlatformInfo at_seen_clocks(PlatformInfo platform, const Record& record) {
  Number gpu_mhz = record.telemetry ? record.telemetry->gpu_clock_mhz : Number();
  // A log's median may be of a board at rest.
  if (record.tegrastats && !(record.telemetry && record.telemetry->gpu_load_percent >= 50.0))
    gpu_mhz = record.tegrastats->max_gpu_load_percent >= 50.0 ? record.tegrastats->max_gpu_clock_mhz
                                                              : Number();
  if (const auto* clock = record.device_state && !gpu_mhz
                              ? find_in(record.device_state->clocks, "gpu", &ClockState::name)
                              : nullptr;
      clock != nullptr && !record.tegrastats)
    gpu_mhz = clock->max_mhz;
  const double share = gpu_mhz.value_or(0) / platform.gpu_clock_mhz.value();
  if (share <= 0 || share > 0.97) return platform;
  platform.gpu_clock_mhz = gpu_mhz;
  for (auto& [precision, tops] : platform.peak_tops.value()) tops *= share;
  return platform;
}

// Returns the time in which the GPU is known to have waited for the host, or for copies.
double host_ms(const Record& record, double measured_ms) {
  const auto& profile = record.profile;
  if (profile && profile->inferences > 0 && profile->gpu_busy_ms > 0.0)
    return measured_ms - (*profile->gpu_busy_ms / static_cast<double>(*profile->inferences));
  // A host that takes as long to enqueue as the whole inference does is what the GPU waits for.
  return record.timing.value().enqueue_ms > 0.9 * measured_ms ? measured_ms : 0;
}

std::string fix_for_mode(const PlatformInfo& fastest) {
  const auto* mode = find_in(fastest.modes, fastest.mode, &PowerMode::name);
  return mode == nullptr ? "Use the fastest power mode."
                         : fmt::format("Use {}: sudo nvpmodel -m {}", mode->name, mode->id);
}

}  // namespace

void add_prediction(const WorkCounter& count, Record& record) {
  const auto& timing = record.timing;
  const RuntimeInfo runtime = record.runtime.value_or(RuntimeInfo{"TensorRT", "", "cuda"});
  if (!timing || !typical_ms(*timing) || timing->streams > 1 || record.program || record.flow ||
      record.language_model || !record.platform || record.platform->target_host != "aarch64" ||
      !can_predict(*record.platform) || runtime.device.starts_with("dla"))
    return;
  const PlatformInfo fastest = in_fastest_mode(*record.platform);
  Prediction prediction{.measured_ms = typical_ms(*timing).value()};
  if (timing->batch == 1) prediction.published = published_figures_for(record);
  const Predictor predict =
      count
          ? [&](const PlatformInfo& platform,
                const Text&
                    precision) { return estimate_on(count(precision), timing->batch, platform, {}); }
          : predictor_from(prediction.published, logged_precision(record).value_or(""), fastest);
  const Roofline own = predict(*record.platform, {});
  if (!own.expected_ms) {
    if (!prediction.published.empty()) record.prediction = prediction;
    return;
  }
  const Roofline in_best_mode = predict(fastest, {});
  const Roofline halved =
      bits_of_precision(own.precision) > 16 ? predict(fastest, "fp16") : Roofline();
  const Roofline& best =
      halved.expected_ms && halved.expected_ms < in_best_mode.expected_ms ? halved : in_best_mode;
  const double measured_ms = prediction.measured_ms;
  std::tie(prediction.expected_ms, prediction.likely_ms, prediction.best_ms) =
      std::tie(own.expected_ms, own.likely_ms, best.expected_ms);
  prediction.verdict = measured_ms > best.likely_ms.value()[1]   ? "slow"
                       : measured_ms < best.likely_ms.value()[0] ? "fast"
                                                                 : "normal";
  if (prediction.verdict == "slow") {
    // Each step changes one condition, so the causes add up. None may claim more than is left.
    double explained_ms = best.expected_ms.value();
    const auto blame = [&](const char* name, double ms, const std::string& fix) {
      ms = std::min(ms, measured_ms - explained_ms);
      if (ms <= 0.005 * measured_ms) return;
      prediction.causes.push_back({name, ms, fix});
      explained_ms += ms;
    };
    const bool is_on_gpu = runtime.device != "cpu";
    if (is_on_gpu) {
      blame("precision", in_best_mode.expected_ms.value() - explained_ms,
            "Build the engine in FP16, and check its answers: headroom optimize MODEL --precision "
            "fp16");
      blame("power mode", *own.expected_ms - in_best_mode.expected_ms.value(),
            fix_for_mode(fastest));
      blame("clocks",
            predict(at_seen_clocks(*record.platform, record), {}).expected_ms.value() -
                *own.expected_ms,
            "Pin the clocks with sudo jetson_clocks, and check the cooling and the power supply.");
      blame("host work", host_ms(record, measured_ms),
            "Capture the model in a CUDA graph, and keep its tensors on the GPU.");
    }
    // In the published tables, PyTorch takes up to four times as long as TensorRT.
    if (!contains(runtime.name, "TensorRT") &&
        !runtime.settings.contains("TensorrtExecutionProvider")) {
      blame("runtime", is_on_gpu ? 3 * *own.expected_ms : measured_ms,
            "Run it in TensorRT on the GPU: headroom run MODEL --optimize tensorrt");
    }
    prediction.causes.push_back({"unexplained", measured_ms - explained_ms});
  }
  record.prediction = prediction;
}

}  // namespace headroom
