#pragma once

#include "record/suite.h"

namespace headroom {

// Sets a row of a suite against its reference row. A figure is empty unless both have it.
struct Gain {
  // These are the reference's latencies over the row's.
  Number pipeline_speedup;
  Number graph_speedup;
  // These are the row's figures over the reference's.
  Number energy_ratio;
  Number rss_ratio;
  Number gpu_memory_ratio;
  Number reference_quality;
};

// Returns nothing unless the row and its reference were both measured, in the same place.
std::optional<Gain> gain_of(const SuiteRow& row, const std::vector<SuiteRow>& rows);

}  // namespace headroom
