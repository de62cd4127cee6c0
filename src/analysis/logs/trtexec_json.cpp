// What trtexec writes for --exportTimes, --exportProfile and --exportLayerInfo.
#include "analysis/logs/readers.h"
#include "base/stats/descriptive.h"
#include "base/text.h"

namespace headroom {
namespace {

// Versions before 8 call the copies "in" and "out".
const Json& either(const Json& object, const char* key, const char* older) {
  return object.at(object.contains(key) ? key : older);
}

Layer read_layer_info(const Json& entry) {
  // Without --profilingVerbosity=detailed there are only names.
  if (entry.is_string()) return {entry};
  Layer layer{entry.at("Name"), entry.value("LayerType", "")};
  if (layer.type == "DLA") layer.device = "dla";
  if (entry.contains("TacticName")) layer.kernel = entry["TacticName"].get<std::string>();
  // It computes in the type of its input.
  const Json inputs = entry.value("Inputs", Json::array());
  if (inputs.is_array() && !inputs.empty())
    layer.precision = tensorrt_precision(inputs[0].value("Format/Datatype", ""));
  return layer;
}

class TrtexecObjects final : public ObjectReader {
 public:
  explicit TrtexecObjects(Log& log) : log_(log) {}

  bool take(const Json& object) override {
    if (object.contains("computeMs")) {
      take_times(object);
    } else if (object.contains("name") && object.contains("averageMs")) {
      layers_.push_back({.name = object["name"], .mean_ms = need_ms(object["averageMs"])});
    } else if (object.contains("Layers")) {
      std::vector<Layer> layers;
      for (const Json& entry : object["Layers"]) layers.push_back(read_layer_info(entry));
      log_.begin("trtexec layer info").record.layers = std::move(layers);
    } else {
      return object.size() == 1 && object.contains("count");
    }
    return true;
  }

  void end_run() override {
    if (!layers_.empty()) log_.begin("trtexec profile").record.layers = std::exchange(layers_, {});
    const Times times = std::exchange(times_, {});
    if (times.compute.empty()) return;
    Record& record = log_.begin("trtexec times").record;
    add_samples(times.compute, times.starts,
                {.scope = "compute", .enqueue_ms = median(times.enqueue)}, record);
    record.stages = {stage_of("copy_in", times.copy_in), stage_of("compute", times.compute),
                     stage_of("copy_out", times.copy_out)};
  }

 private:
  struct Times {
    std::vector<double> starts, enqueue, copy_in, compute, copy_out;
  };

  void take_times(const Json& row) {
    // All are read before any is kept, so that a damaged row leaves the lists in step.
    const double start = need_ms(row.at("startComputeMs"));
    const double enqueue =
        need_ms(row.value("endEnqMs", Json(0))) - need_ms(row.value("startEnqMs", Json(0)));
    const double copy_in = need_ms(either(row, "h2dMs", "inMs"));
    const double compute = need_ms(row["computeMs"]);
    times_.copy_out.push_back(need_ms(either(row, "d2hMs", "outMs")));
    times_.starts.push_back(start);
    times_.enqueue.push_back(enqueue);
    times_.copy_in.push_back(copy_in);
    times_.compute.push_back(compute);
  }

  Log& log_;
  Times times_;
  std::vector<Layer> layers_;
};

}  // namespace

Text tensorrt_precision(std::string_view format) {
  const std::string text = lower(format);
  for (const char* name :
       {"int8", "int4", "fp8", "fp4", "bf16", "fp16", "fp32", "int32", "int64"}) {
    if (contains(text, name)) return name;
  }
  if (contains(text, "bfloat")) return "bf16";
  if (contains(text, "half")) return "fp16";
  return contains(text, "float") ? "fp32" : Text();
}

std::unique_ptr<ObjectReader> trtexec_objects(Log& log) {
  return std::make_unique<TrtexecObjects>(log);
}

}  // namespace headroom
