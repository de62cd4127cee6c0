// Runs a plan in an engine and watches it, with the device's sensors beside it.
#pragma once

#include "flow/engine/plan.h"
#include "hardware/telemetry/sampler.h"

namespace headroom::flow {

struct EngineReport {
  // The engine's last word on nodes, flow, quality and outputs.
  Record reported;
  Run run;
  std::optional<Error> failure;
};

struct Hardware {
  const DeviceSensors& sensors;
  // Null for the CPU.
  const HeadroomGpu* gpu;
  Text mps_folder;
};

// Ctrl-C ends it in good order, and is no failure here. `so_far` is shown each of the engine's
// reports once frames have started to come, and may be empty.
using ReportListener = std::function<void(const EngineReport&)>;
EngineReport supervise(Plan plan, const Hardware& hardware, Progress& progress,
                       const ReportListener& so_far);

}  // namespace headroom::flow
