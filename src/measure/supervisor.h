// Runs a job in a child process and watches it, so that an abort in a vendor library, an
// out-of-memory kill or a hang ends in a clear message, with everything measured until then.
#pragma once

#include "base/progress.h"
#include "hardware/telemetry/sampler.h"
#include "measure/job.h"
#include "measure/summary.h"

namespace headroom {

struct Trial {
  // This has the worker's own sections: runtime, model, stages, quality and the output check.
  Record reported;
  Run run;
  Latencies latencies;
  Latencies pipeline_latencies;
  std::optional<Error> failure;
};

// `label` starts each line of progress.
Trial run_trial(const Job& job, const DeviceSensors& device, bool integrated_gpu,
                const std::string& label, Progress& progress);

}  // namespace headroom
