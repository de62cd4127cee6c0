// Measures what a device can really do.
#pragma once

#include <set>

#include "base/progress.h"
#include "base/tensor.h"
#include "hardware/probe/compute.h"
#include "headroom/cuda_plugin.h"

namespace headroom {

struct Record;

struct ProbeRequest {
  // The parts are any of compute, memory, api, cpu and sustained.
  std::set<std::string> parts;
  Texts precisions;
  std::vector<Shape> gemms;
  double duration_s = 30;
};

struct ProbedGpu {
  Device device;
  HeadroomGpu handle;
  GpuTarget target;
};

// Adds to `record` as it goes, so that an interruption leaves what was done. With no `gpu`, the
// parts that need one are skipped with `no_gpu_reason`.
void run_probe(const ProbeRequest& request, const ProbedGpu* gpu, const std::string& no_gpu_reason,
               Record& record, Progress& progress);

}  // namespace headroom
