// The sections of a Record that hold each measuring process and each point of a sweep.
#pragma once

#include "record/profile.h"
#include "record/telemetry.h"
#include "record/timing.h"

namespace headroom {

struct Phase {
  std::string name;
  double start_s = 0;
  double end_s = 0;
};

struct LatencySamples {
  std::vector<double> at_s;
  std::vector<double> latency_ms;
};

// Holds one process's measurement, whose times count from that process's start.
struct Run {
  int64_t batch = 1;
  bool cuda_graph = false;
  Startup startup;
  std::optional<Timing> timing;
  Memory memory;
  Energy energy;
  TelemetrySummary telemetry;
  std::vector<Phase> phases;
  LatencySamples samples;
  std::vector<TelemetrySample> timeline;
  // The label tells the runs of a log apart.
  Text label;
  std::vector<Activity> kernels;
  std::vector<Activity> copies;
  std::vector<Activity> api_calls;
  std::vector<Layer> layers;
  std::optional<PipelineTiming> pipeline;
};

// Tells whether a run is one of those behind this timing, and not of another point of a sweep.
inline bool is_run_of(const Run& run, const Timing& timing) {
  return run.batch == timing.batch && (!run.timing || run.timing->axes == timing.axes);
}

struct SweepPoint {
  Timing timing;
  Memory memory;
  Energy energy;
  std::optional<PipelineTiming> pipeline;
};

}  // namespace headroom
