// Runs a plan in an engine and watches it, with the device's sensors beside it.
#pragma once

#include "flow/plan.h"
#include "telemetry/sampler.h"

namespace headroom::flow {

struct Witnessed {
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

// Ctrl-C ends it in good order, and is no failure here.
Witnessed supervise(Plan plan, const Hardware& hardware, Progress& progress);

}  // namespace headroom::flow
