// The profile that ONNX Runtime writes with enable_profiling: a list of trace events.
#include <algorithm>
#include <set>

#include "analysis/logs/readers.h"
#include "base/stats/descriptive.h"
#include "base/text.h"
#include "record/activities.h"

namespace headroom {
namespace {

struct Span {
  double start_ms = 0;
  double ms = 0;
  size_t layer = 0;
  int64_t thread = 0;
  size_t shape_hash = 0;
};

struct KernelEvent {
  double start_ms = 0;
  Activity activity;
  std::string parent;
};

class OnnxRuntimeObjects final : public ObjectReader {
 public:
  explicit OnnxRuntimeObjects(Log& log) : log_(log) {}

  bool take(const Json& event) override {
    if (!event.contains("cat") || !event.contains("ph") || !event["cat"].is_string()) return false;
    const std::string category = event["cat"];
    if (category != "Session" && category != "Node" && category != "Kernel" && category != "Api")
      return false;
    const std::string name = event.at("name");
    const Span span{need_ms(event.at("ts"), 1e-3), need_ms(event.at("dur"), 1e-3)};
    if (category == "Kernel") {
      events_.kernels.push_back({span.start_ms,
                                 {name, 1, span.ms, span.ms, {}, span.ms},
                                 event.at("args").value("parent_name", "")});
    } else if (category == "Node" && name.ends_with(node_suffix)) {
      take_node(name, span, event);
    } else if (name == "model_run") {
      events_.runs.push_back(span);
    } else if (name.starts_with("model_loading") || name == "session_initialization") {
      events_.load_ms = events_.load_ms.value_or(0) + span.ms;
    }
    return true;
  }

  void end_run() override {
    if (!events_.runs.empty() || !events_.nodes.empty()) {
      Record& record = log_.begin("ONNX Runtime profile").record;
      std::ranges::sort(events_.runs, {}, &Span::start_ms);
      std::ranges::stable_sort(events_.nodes, {}, &Span::start_ms);
      // The first run pays for allocations and searches, so it is start-up if there is another.
      const size_t skipped = events_.runs.size() > 1 ? 1 : 0;
      add_timing(skipped, record);
      add_layers(skipped, record);
      add_placement(record);
      record.shape_changes = shape_changes();
    }
    events_ = {};
  }

 private:
  static constexpr std::string_view node_suffix = "_kernel_time";

  struct Events {
    Number load_ms;
    std::vector<Span> runs;
    std::vector<Span> nodes;
    std::vector<KernelEvent> kernels;
    std::vector<Layer> layers;
    std::map<std::string, size_t> layer_of_event;
  };

  void take_node(const std::string& name, Span span, const Json& event) {
    const Json& details = event.at("args");
    Layer layer{name.substr(0, name.size() - node_suffix.size()), details.value("op_name", ""),
                details.value("provider", "CPU").starts_with("CPU") ? "cpu" : "gpu"};
    span.thread = static_cast<int64_t>(need_ms(event.value("tid", Json(0))));
    span.shape_hash = std::hash<Json>()(details.value("input_type_shape", Json()));
    const auto [place, is_new] = events_.layer_of_event.emplace(name, events_.layers.size());
    if (is_new) events_.layers.push_back(std::move(layer));
    span.layer = place->second;
    events_.nodes.push_back(span);
  }

  void add_timing(size_t skipped, Record& record) const {
    record.startup = Startup{.load_ms = events_.load_ms};
    if (skipped > 0) record.startup->first_run_ms = events_.runs[0].ms;
    std::vector<double> latencies;
    std::vector<double> starts;
    for (const Span& run : std::span(events_.runs).subspan(skipped)) {
      latencies.push_back(run.ms);
      starts.push_back(run.start_ms);
    }
    add_samples(latencies, starts, {.scope = "profiled"}, record);
  }

  void add_layers(size_t skipped, Record& record) {
    // Nodes of a run that the file ends in the middle of would count without it.
    const auto counts = [&](double at_ms) {
      return events_.runs.empty() ||
             (at_ms >= events_.runs[skipped].start_ms &&
              at_ms <= events_.runs.back().start_ms + events_.runs.back().ms);
    };
    const auto inferences =
        static_cast<int64_t>(std::max<size_t>(events_.runs.size() - skipped, 1));
    std::vector<double> host_ms(events_.layers.size());
    std::vector<double> gpu_ms(events_.layers.size());
    std::map<int64_t, double> busy_until;
    for (const Span& node : events_.nodes) {
      // The nodes inside a loop or a branch are part of its time.
      double& until = busy_until[node.thread];
      if (!counts(node.start_ms) || node.start_ms + node.ms / 2 < until) continue;
      until = node.start_ms + node.ms;
      host_ms[node.layer] += node.ms;
    }
    bool has_gpu_times = false;
    for (KernelEvent& kernel : events_.kernels) {
      if (!counts(kernel.start_ms)) continue;
      if (const auto* layer = find_value(events_.layer_of_event, kernel.parent)) {
        gpu_ms[*layer] += kernel.activity.total_ms;
        has_gpu_times = true;
      }
      const bool is_copy = kernel.activity.name.starts_with("Memcpy");
      (is_copy ? record.copies : record.kernels).push_back(std::move(kernel.activity));
    }
    consolidate(record.kernels);
    consolidate(record.copies);
    for (size_t i = 0; i < events_.layers.size(); ++i) {
      Layer& layer = record.layers.emplace_back(events_.layers[i]);
      layer.mean_ms = (has_gpu_times && layer.device == "gpu" ? gpu_ms : host_ms)[i] /
                      static_cast<double>(inferences);
    }
    record.profile =
        Profile{.inferences = inferences, .layer_clock = has_gpu_times ? "gpu" : "host"};
  }

  static void add_placement(Record& record) {
    const bool uses_gpu = contains(record.layers, "gpu", &Layer::device);
    RuntimeInfo& runtime =
        record.runtime.emplace(RuntimeInfo{"ONNXRuntime", "", uses_gpu ? "cuda:0" : "cpu"});
    if (!uses_gpu) return;
    runtime.inner_copy_count = 0;
    for (const Layer& layer : record.layers) {
      if (layer.type->starts_with("Memcpy")) {
        ++*runtime.inner_copy_count;
      } else if (layer.device == "cpu") {
        runtime.cpu_fallback_nodes.push_back(*layer.type + " (" + layer.name + ")");
      }
    }
    runtime.cpu_fallback_count = std::ssize(runtime.cpu_fallback_nodes);
  }

  // A run's shape is that of its first nodes' inputs. Later ones may depend on the data.
  std::optional<ShapeChanges> shape_changes() const {
    std::set<size_t> seen;
    std::vector<double> first_seen;
    std::vector<double> repeated;
    for (const Span& run : events_.runs) {
      auto node = std::ranges::lower_bound(events_.nodes, run.start_ms, {}, &Span::start_ms);
      size_t shape = 0;
      for (int i = 0;
           i < 3 && node != events_.nodes.end() && node->start_ms <= run.start_ms + run.ms; ++i)
        shape = 31 * shape + (node++)->shape_hash;
      const bool is_first_run = seen.empty();
      const bool is_new = seen.insert(shape).second;
      if (!is_first_run) (is_new ? first_seen : repeated).push_back(run.ms);
    }
    if (first_seen.empty() || repeated.empty()) return {};
    return ShapeChanges{std::ssize(first_seen), median(first_seen), median(repeated)};
  }

  Log& log_;
  Events events_;
};

}  // namespace

std::unique_ptr<ObjectReader> onnxruntime_objects(Log& log) {
  return std::make_unique<OnnxRuntimeObjects>(log);
}

}  // namespace headroom
