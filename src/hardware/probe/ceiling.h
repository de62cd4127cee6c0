// Remembers what probes measured, for each device and power mode, so that `run` can set a model
// against what the device really does.
#pragma once

#include "headroom/cuda_plugin.h"
#include "record/context.h"
#include "record/probe.h"

namespace headroom {

struct Record;

// Returns the best that the probe reached, on the GPU or else on the CPU.
Ceiling ceiling_of(const Probe& probe, bool of_gpu);

// `gpu` is null for the CPU. What the probe measured replaces what was known, and the rest stays.
void remember_ceiling(const Record& probed, const HeadroomGpu* gpu);
std::optional<Ceiling> recall_ceiling(const Context& context, const HeadroomGpu* gpu);

}  // namespace headroom
