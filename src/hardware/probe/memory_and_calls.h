#pragma once

#include "hardware/probe/gpu_link.h"

namespace headroom {

// `peak_gb_per_s` is the memory's, if it is known.
void probe_bandwidth(GpuLink& link, Number peak_gb_per_s, Probe& probe);
// Keeps earlier figures where they are better.
void probe_transfers(GpuLink& link, Probe& probe);
void probe_calls(GpuLink& link, Probe& probe);

}  // namespace headroom
