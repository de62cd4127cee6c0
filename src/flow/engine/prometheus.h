// These return a flow's figures in Prometheus's text format.
#pragma once

#include "base/json.h"
#include "base/stats/duration_counts.h"
#include "record/flow.h"

namespace headroom::flow {

struct NodeMetrics {
  const FlowNode& node;
  DurationCounts latencies;
  bool is_healthy = true;
};

std::string health_metric(bool is_healthy);
std::string node_metrics(const std::vector<NodeMetrics>& nodes);
// A sensor that the device lacks has no metric.
std::string device_metrics(const Json& telemetry);

}  // namespace headroom::flow
