#pragma once

#include "base/progress.h"
#include "record/probe.h"

namespace headroom {

CpuProbe probe_cpu(Progress& progress);
void keep_the_better(CpuProbe& probe, const CpuProbe& again);

// Keeps every core busy for about this long, and returns the TOPS that they reached.
double load_all_cores(double seconds);

// Returns the times that the host needs for plain work, to set the driver's calls against.
std::vector<CallLatency> host_baselines();

CallLatency summarize_calls(std::string name, std::vector<double> microseconds);

}  // namespace headroom
