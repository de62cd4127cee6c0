// The sections of a Record that say where the time went, by our own profiler or another's.
#pragma once

#include "record/values.h"

namespace headroom {

// Sums up all calls of one kernel, copy or API function.
struct Activity {
  std::string name;
  int64_t calls = 0;
  double total_ms = 0;
  Number min_ms;
  Number median_ms;
  Number max_ms;
};

struct Layer {
  std::string name;
  Text type;
  Text device;
  Text precision;
  Text kernel;
  // The time is for one inference, and is unknown if the source only lists the layers.
  Number mean_ms;
  // Only Headroom's own profile has this.
  Number median_ms = {};

  // Reports and findings go by this, since one stall can multiply a short layer's mean.
  Number typical_ms() const { return median_ms ? median_ms : mean_ms; }
};

struct IdleGap {
  // These name the kernels or copies on either side of the gap.
  std::string after;
  std::string before;
  int64_t count = 0;
  double total_ms = 0;
};

struct Profile {
  // The kernels, copies and calls add up over this many inferences. A whole program has no count.
  Count inferences;
  // The span runs from the first thing that the GPU did to the last.
  Number gpu_span_ms;
  Number gpu_busy_ms;
  Number gpu_idle_ms;
  std::vector<IdleGap> gaps;
  // This is "gpu" if the layers' times are those of their kernels, and otherwise "host".
  Text layer_clock;
  // The GPU waited this long for pages of managed memory.
  Number page_fault_ms;
  // Each entry says why a part of the profile is missing.
  Texts missing;
};

// Runtimes search for algorithms again whenever an input has a shape that they have not seen.
struct ShapeChanges {
  int64_t count = 0;
  double first_seen_ms = 0;
  double repeated_ms = 0;
};

// Holds the times of a user's own program.
struct Program {
  Texts arguments;
  Count exit_code;
  Number wall_s;
  Number user_s;
  Number system_s;
  Number media_s;
  Number real_time_factor;
};

}  // namespace headroom
