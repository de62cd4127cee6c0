// The supervisor runs a plan in an engine process, and samples the device's sensors beside it.
#pragma once

#include "flow/engine/plan.h"
#include "hardware/telemetry/sampler.h"

namespace headroom::flow {

struct EngineReport {
  // This has the nodes, the flow, the quality and the outputs as the engine last reported them.
  Record reported;
  Run run;
  std::optional<Error> failure;
};

struct Hardware {
  const DeviceSensors& sensors;
  // This is null if no model is on a GPU.
  const HeadroomGpu* gpu;
  Text mps_folder;
};

// Ctrl-C ends the flow in good order, and is no failure here. `so_far` is shown each of the
// engine's reports once frames have started to come, and may be empty.
using ReportListener = std::function<void(const EngineReport&)>;
EngineReport supervise(Plan plan, const Hardware& hardware, Progress& progress,
                       const ReportListener& so_far);

}  // namespace headroom::flow
