// The measurements that `kenning test` writes: one flat object, with times in seconds.
#include <algorithm>

#include "analysis/logs/readers.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"
#include "base/text.h"

namespace headroom {
namespace {

std::vector<double> series(const Json& object, const std::string& key, double factor) {
  std::vector<double> values;
  if (!object.contains(key)) return values;
  for (const Json& value : object[key]) values.push_back(need_ms(value, factor));
  return values;
}

// Null wherever the path ends early, since every part of `build_cfg` is optional.
Json setting(const Json& object, const std::string& path) {
  const Json* at = &object;
  for (const std::string& key : split("build_cfg/" + path, '/')) {
    if (!at->contains(key)) return nullptr;
    at = &(*at)[key];
  }
  return *at;
}

void add_timing(const Json& object, Record& record) {
  // A remote run may know only the round trip.
  const bool is_local = object.contains("target_inference_step");
  const std::string key = is_local ? "target_inference_step" : "protocol_inference_step";
  const std::vector<double> latencies = series(object, key, 1e3);
  if (latencies.empty()) throw BadRow("it holds no inference");
  // Timestamps are taken at the end.
  std::vector<double> starts = series(object, key + "_timestamp", 1e3);
  for (size_t i = 0; i < std::min(starts.size(), latencies.size()); ++i) starts[i] -= latencies[i];
  const Json batch = setting(object, "dataset/parameters/inference_batch_size");
  Timing timing{is_local ? "copies" : "round trip"};
  if (batch.is_number_unsigned()) timing.batch = std::clamp<int64_t>(batch, 1, 1'000'000);
  add_samples(latencies, starts, timing, record);
  for (const auto& [step, name] :
       {std::pair<std::string, const char*>("input_preprocess_step", "preprocess"),
        {key, "copies_and_compute"},
        {"output_postprocess_step", "postprocess"}}) {
    if (const auto times = series(object, step, 1e3); !times.empty())
      record.stages.push_back(stage_of(name, times));
  }
}

std::optional<Quality> read_quality(const Json& object) {
  double right = 0;
  double all = 0;
  size_t truth = 0;
  for (const Json& row : object.value("eval_confusion_matrix", Json::array())) {
    size_t predicted = 0;
    for (const Json& cell : row) {
      const double count = need_ms(cell);
      all += count;
      right += predicted++ == truth ? count : 0;
    }
    ++truth;
  }
  if (all < 1 || all > 1e12) return {};
  Quality quality{.task = "classification",
                  .label_mapping = "Kenning's",
                  .class_count = static_cast<int64_t>(truth)};
  quality.count = quality.planned_count = quality.dataset_count = std::llround(all);
  const Estimate top1 = proportion_estimate(std::llround(right), quality.count);
  quality.metrics = {standard_metric("top1", top1.value, std::array{top1.low, top1.high})};
  if (object.contains("top_5_count"))
    quality.metrics.push_back(standard_metric("top5", need_ms(object["top_5_count"]) / all));
  return quality;
}

void add_runtime(const Json& object, Record& record) {
  const Json type = setting(object, "runtime/type");
  if (!type.is_string()) return;
  const std::string parameters = lower(dump_json(setting(object, "runtime/parameters")));
  // Kenning records what was asked for, and not where the model ran.
  const bool asked_gpu = contains(parameters, "cuda") || contains(parameters, "tensorrt");
  record.runtime = RuntimeInfo{split(type.get<std::string>(), '.').back(), "", "unknown"};
  record.runtime->settings = {{"asked_for_gpu", asked_gpu}};
}

class KenningObjects final : public ObjectReader {
 public:
  explicit KenningObjects(Log& log) : log_(log) {}

  bool take(const Json& object) override {
    if (!object.contains("target_inference_step") && !object.contains("protocol_inference_step"))
      return false;
    Record record;
    add_timing(object, record);
    record.quality = read_quality(object);
    add_runtime(object, record);
    if (const auto loads = series(object, "session_utilization_gpu_utilization", 1); !loads.empty())
      record.telemetry = TelemetrySummary{.gpu_load_percent = median(loads)};
    if (const Json path = setting(object, "model_wrapper/parameters/model_path");
        path.is_string()) {
      record.model = ModelInfo{path, object.value("model_framework", "")};
      record.model->size_bytes =
          std::llround(need_ms(object.value("compiled_model_size", Json(0))));
    }
    log_.begin("Kenning measurements").record = std::move(record);
    return true;
  }

 private:
  Log& log_;
};

}  // namespace

std::unique_ptr<ObjectReader> kenning_objects(Log& log) {
  return std::make_unique<KenningObjects>(log);
}

}  // namespace headroom
