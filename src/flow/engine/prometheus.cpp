#include "flow/engine/prometheus.h"

#include "base/clock.h"

namespace headroom::flow {
namespace {

std::string metric_heading(const char* name, const char* type, const char* help) {
  return fmt::format("# HELP headroom_{0} {1}\n# TYPE headroom_{0} {2}\n", name, help, type);
}

std::string metric_label(const char* name, const std::string& value) {
  return fmt::format("{}=\"{}\"", name,
                     replace_all(replace_all(one_line(value), "\\", "\\\\"), "\"", "\\\""));
}

std::string node_line(const std::string& metric, const FlowNode& node, auto value,
                      const std::string& label = "") {
  return fmt::format("headroom_{}{{{},{}{}{}}} {}\n", metric, metric_label("node", node.name),
                     metric_label("role", node.role), label.empty() ? "" : ",", label, value);
}

double total_seconds(const Durations& durations) {
  return durations.mean_ms.value_or(0) * static_cast<double>(durations.count) / 1e3;
}

std::string latency_histogram(const std::vector<NodeMetrics>& nodes) {
  const std::string name = "node_latency_seconds";
  std::string text = metric_heading(name.c_str(), "histogram",
                                    "From a frame's capture until the node was done with it.");
  for (const auto& [node, latencies, is_healthy] : nodes) {
    for (const double limit_s :
         {0.001, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0})
      text += node_line(name + "_bucket", node, latencies.count_up_to(to_ns(limit_s)),
                        metric_label("le", fmt::format("{}", limit_s)));
    text += node_line(name + "_bucket", node, latencies.count(), metric_label("le", "+Inf"));
    text += node_line(name + "_sum", node, to_seconds(latencies.sum_ns()));
    text += node_line(name + "_count", node, latencies.count());
  }
  return text;
}

}  // namespace

std::string health_metric(bool is_healthy) {
  return metric_heading("healthy", "gauge", "1 if nothing is wrong with the flow.") +
         fmt::format("headroom_healthy {:d}\n", is_healthy);
}

std::string node_metrics(const std::vector<NodeMetrics>& nodes) {
  std::string text =
      metric_heading("node_healthy", "gauge", "1 if nothing is wrong with the node.");
  for (const NodeMetrics& one : nodes)
    text += node_line("node_healthy", one.node, one.is_healthy ? 1 : 0);
  for (const auto& [name, count, help] :
       {std::tuple("node_frames_total", &FlowNode::frames, "Frames that the node finished."),
        {"node_dropped_total", &FlowNode::dropped, "Frames that it went without."},
        {"node_malformed_total", &FlowNode::malformed, "Frames or messages that were of no use."},
        {"node_non_finite_total", &FlowNode::non_finite,
         "Frames for which it gave NaN or infinity."},
        {"node_restarts_total", &FlowNode::restarts, "Times that it came back after a fault."}}) {
    text += metric_heading(name, "counter", help);
    for (const NodeMetrics& one : nodes) text += node_line(name, one.node, one.node.*count);
  }
  const char* name = "node_stage_seconds_total";
  text += metric_heading(
      name, "counter", "Time that frames spent in its queue, in all its work, and in each stage.");
  for (const auto& [node, latencies, is_healthy] : nodes) {
    std::vector<NodeStage> stages = {{node.queue_wait.value_or(Durations()), "queue"},
                                     {node.work.value_or(Durations()), "work"}};
    append(stages, node.stages);
    for (const NodeStage& stage : stages)
      text += node_line(name, node, total_seconds(stage), metric_label("stage", stage.name));
  }
  return text + latency_histogram(nodes);
}

std::string device_metrics(const Json& telemetry) {
  std::string text;
  for (const auto& [key, name, scale, help] :
       {std::tuple("power_w", "power_watts", 1.0, "The device's power."),
        {"temperature_c", "temperature_celsius", 1.0, "The device's temperature."},
        {"gpu_load_percent", "gpu_load_ratio", 0.01, "The GPU's load."},
        {"system_cpu_percent", "cpu_load_ratio", 0.01, "The load of the machine's CPU."},
        {"rss_mb", "resident_memory_bytes", 1e6, "The RAM of the flow's processes."}}) {
    if (const Json value = telemetry.value(key, Json()); value.is_number())
      text += metric_heading(name, "gauge", help) +
              fmt::format("headroom_{} {}\n", name, scale * value.get<double>());
  }
  return text;
}

}  // namespace headroom::flow
