// Tells those who watch a flow how it is: the viewer, /healthz, /metrics and ROS's /diagnostics.
#pragma once

#include "flow/engine/flow_graph.h"
#include "flow/viewer/server.h"

namespace headroom::flow {

// Returns the host and the port in a flow's `monitor`.
std::pair<std::string, int> parse_monitor_address(const std::string& text);

class FlowMonitor {
 public:
  FlowMonitor(FlowState& state, const FlowGraph& graph);

  // Starts the flow's own server, if it has one.
  void listen();
  // The flow is unhealthy until this is called.
  void note_loaded() { is_loaded_ = true; }
  // Takes the nodes' newest figures. `telemetry` has the device's.
  void update(const std::vector<FlowNode>& nodes, const Json& telemetry);

  // Any thread may call these two.
  Texts faults() const;
  bool has_hung_node() const;

 private:
  struct Recent {
    Number frames_per_s;
    Number latency_ms;
    int64_t dropped = 0;
    Text fault;
  };

  void show(const std::vector<FlowNode>& nodes, const std::vector<Recent>& recent,
            Json status) const;
  void publish_diagnostics(const std::vector<FlowNode>& nodes, const std::vector<Recent>& recent);

  FlowState& state_;
  const FlowGraph& graph_;
  std::atomic<bool> is_loaded_ = false;
  std::deque<std::pair<int64_t, std::vector<FlowNode>>> history_;
  std::mutex metrics_mutex_;
  std::string metrics_;
  std::optional<ros::Endpoint> diagnostics_;
  std::optional<viewer::Server> server_;
};

}  // namespace headroom::flow
