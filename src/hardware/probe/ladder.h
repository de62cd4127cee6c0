// A ladder lists throughputs from the advertised figure down to a user's first call. Each of them
// is a rung, and comes with the reason for the loss.
#pragma once

#include "hardware/probe/compute.h"

namespace headroom {

struct LibraryResults {
  // These are at the square shape, in the faster layout and in the other.
  std::optional<GemmResult> square;
  std::optional<GemmResult> other_layout;
  std::string other_layout_failure;
  GemmResult best;
};

// Adds the rungs "advertised" and "peak".
void add_theoretical_rungs(const GpuTarget& target, Number peak_tops, double clock_mhz,
                           bool clock_is_measured, Ladder& ladder);
// Gives the reason for the rung "loop" that has just been added.
void explain_loop(const GpuTarget& target, double clock_mhz, Ladder& ladder);
// Adds the rungs "library" and "default", and the other layout aside.
void add_library_rungs(const LibraryResults& results, Ladder& ladder);

}  // namespace headroom
