// The rungs from the advertised figure down to a user's first call, and the reason for each step.
#pragma once

#include "hardware/probe/compute.h"

namespace headroom {

struct LibraryResults {
  // At the square shape, in the faster layout and in the other.
  std::optional<GemmResult> square;
  std::optional<GemmResult> other_layout;
  std::string other_layout_failure;
  GemmResult best;
};

// "advertised" and "peak".
void add_theoretical_rungs(const GpuTarget& target, Number peak_tops, double clock_mhz,
                           bool clock_is_measured, Ladder& ladder);
// For the "loop" that has just been added.
void explain_loop(const GpuTarget& target, double clock_mhz, Ladder& ladder);
// "library" and "default", and the other layout aside.
void add_library_rungs(const LibraryResults& results, Ladder& ladder);

}  // namespace headroom
