// These functions turn a run's timeline into its figures.
#pragma once

#include "record/run.h"

namespace headroom {

inline constexpr const char* steady_phase = "steady state";
// Another model runs in it, so the peak memory leaves it out. It is the last.
inline constexpr const char* reference_phase = "reference";

// Fills in the run's telemetry, energy and memory from its timeline, phases and timing.
void summarize_telemetry(Run& run, const Text& power_source, bool integrated_gpu);

// Returns how far a memory in the timeline stood above its start, at most, while the model was
// timed.
Number steady_rise(const Run& run, Number TelemetrySample::* field);

// These combine several runs of one thing.
Energy combine_energy(const std::vector<const Run*>& runs);
Memory combine_memory(const std::vector<const Run*>& runs);
TelemetrySummary combine_telemetry(const std::vector<const Run*>& runs);

}  // namespace headroom
