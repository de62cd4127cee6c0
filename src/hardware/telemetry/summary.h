// These functions turn a run's timeline into its figures.
#pragma once

#include "record/run.h"

namespace headroom {

inline constexpr const char* steady_phase = "steady state";
// The whole pipeline runs back to back in it, so that its power can be told.
inline constexpr const char* pipeline_phase = "pipeline";
// Another model runs in it, so the peak memory leaves it out. It is the last.
inline constexpr const char* reference_phase = "reference";

// Fills in the run's telemetry, energy and memory from its timeline, phases and timing.
void summarize_telemetry(Run& run, const Text& power_source, bool integrated_gpu);

// Returns the joules for one unit of work, such as a token, that was done at this rate throughout
// the phase of this name. Returns nothing if the phase was too short for the power sensor.
Number energy_per_unit(const Run& run, std::string_view phase, double units_per_s);

// Returns how far a memory in the timeline stood above its start, at most, while the model was
// timed.
Number steady_rise(const Run& run, Number TelemetrySample::* field);

// These combine several runs of one thing.
Energy combine_energy(const std::vector<const Run*>& runs);
Memory combine_memory(const std::vector<const Run*>& runs);
TelemetrySummary combine_telemetry(const std::vector<const Run*>& runs);

}  // namespace headroom
