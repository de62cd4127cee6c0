#include "flow/engine/flow_monitor.h"

#include "base/secrets.h"
#include "flow/engine/prometheus.h"
#include "flow/ros/state_messages.h"
#include "record/units.h"
#include "report/page.h"

namespace headroom::flow {
namespace {

// The recent figures are of this many updates.
constexpr size_t recent_periods = 4;

Text fault_of(const RunningNode& node) {
  const Text fault = node.stats.fault(node.type.role == Role::source);
  return fault ? fault : node.why_hung();
}

Number latency_between(const FlowNode& before, const FlowNode& now) {
  const Durations earlier = before.latency.value_or(Durations());
  const Durations later = now.latency.value_or(Durations());
  const auto sum_ms = [](const Durations& all) {
    return all.mean_ms.value_or(0) * static_cast<double>(all.count);
  };
  if (later.count <= earlier.count) return {};
  return (sum_ms(later) - sum_ms(earlier)) / static_cast<double>(later.count - earlier.count);
}

}  // namespace

std::pair<std::string, int> parse_monitor_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon);
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  const int64_t port = parse_integer(text.substr(colon + 1)).value_or(-1);
  if (host.empty() || port < 0 || port > UINT16_MAX)
    throw InputError("monitor is a port, or HOST:PORT as in 0.0.0.0:9100, and not '{}'", text);
  return {host, static_cast<int>(port)};
}

FlowMonitor::FlowMonitor(FlowState& state, const FlowGraph& graph) : state_(state), graph_(graph) {
  state.context.health = {[this] { return faults(); },
                          [this] {
                            const bool is_healthy = faults().empty();
                            const std::scoped_lock lock(metrics_mutex_);
                            return health_metric(is_healthy) + metrics_;
                          }};
}

void FlowMonitor::listen() {
  if (!state_.plan.monitor || state_.plan.is_trial) return;
  const auto [host, port] = parse_monitor_address(*state_.plan.monitor);
  const std::string url =
      server_.emplace(viewer::Access{host}, port, state_.context.health, nullptr).url();
  state_.context.log("monitor", fmt::format("serving {0}healthz and {0}metrics", url));
}

Texts FlowMonitor::faults() const {
  if (!is_loaded_) return {"the models are loading"};
  Texts lines;
  if (const std::optional<Error> failure = state_.failure())
    lines.push_back(one_line(redact(failure->what())));
  for (const RunningNode& node : graph_.nodes()) {
    if (const Text fault = fault_of(node))
      lines.push_back(one_line(node.plan.name + ": " + *fault));
  }
  return lines;
}

bool FlowMonitor::has_hung_node() const {
  return any_of(graph_.nodes(),
                [](const RunningNode& node) { return node.why_hung().has_value(); });
}

void FlowMonitor::update(const std::vector<FlowNode>& nodes, const Json& telemetry) {
  history_.emplace_back(now_ns(), nodes);
  if (history_.size() > recent_periods + 1) history_.pop_front();
  const auto& [since_ns, before] = history_.front();
  const double seconds = to_seconds(history_.back().first - since_ns);
  std::vector<Recent> recent;
  std::vector<NodeMetrics> all;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const RunningNode& running = graph_.nodes()[i];
    recent.push_back(
        {seconds > 0 ? static_cast<double>(nodes[i].frames - before[i].frames) / seconds : Number(),
         latency_between(before[i], nodes[i]), nodes[i].dropped - before[i].dropped,
         fault_of(running)});
    all.push_back({nodes[i], running.stats.latencies(), !recent.back().fault});
  }
  show(nodes, recent, telemetry);
  if (state_.context.has_joined_ros()) publish_diagnostics(nodes, recent);
  std::string metrics = node_metrics(all) + device_metrics(telemetry);
  const std::scoped_lock lock(metrics_mutex_);
  metrics_ = std::move(metrics);
}

void FlowMonitor::show(const std::vector<FlowNode>& nodes, const std::vector<Recent>& recent,
                       Json status) const {
  std::vector<DiagramBox> boxes;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Recent& own = recent[i];
    boxes.push_back({nodes[i].name,
                     {fmt::format("{:.1f} frames/s", own.frames_per_s.value_or(0)),
                      own.latency_ms ? "after " + format_ms(own.latency_ms) : "",
                      format_count(nodes[i].dropped) + " dropped"},
                     nodes[i].inputs,
                     own.fault || own.dropped > 0});
  }
  status["name"] = state_.plan.name;
  status["diagram"] = render_diagram(boxes);
  status["faults"] = faults();
  state_.context.set_status(std::move(status));
}

void FlowMonitor::publish_diagnostics(const std::vector<FlowNode>& nodes,
                                      const std::vector<Recent>& recent) {
  using enum ros::DiagnosticStatus::Level;
  if (!diagnostics_)
    diagnostics_ = state_.context.ros().publish("/diagnostics", ros::diagnostics_type, {});
  if (!diagnostics_->is_matched()) return;
  std::vector<ros::DiagnosticStatus> statuses;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Recent& own = recent[i];
    statuses.push_back({own.fault         ? error
                        : own.dropped > 0 ? warning
                                          : ok,
                        state_.plan.ros_names.node + ": " + nodes[i].name,
                        own.fault.value_or(own.dropped > 0 ? "it drops frames" : "OK"),
                        {{"frames", std::to_string(nodes[i].frames)},
                         {"dropped", std::to_string(nodes[i].dropped)},
                         {"frames_per_s", fmt::format("{:.2f}", own.frames_per_s.value_or(0))}}});
    if (own.latency_ms)
      statuses.back().values.emplace_back("latency_ms", fmt::format("{:.3f}", *own.latency_ms));
  }
  ros::Writer out;
  ros::write_diagnostics(out, ros::Header::at(wall_clock_ns(), ""), viewer::machine_name(),
                         statuses);
  diagnostics_->write(out.take());
}

}  // namespace headroom::flow
