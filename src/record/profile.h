// The sections of a Record that say where the time went, by our own profiler or another's.
#pragma once

#include "record/values.h"

namespace headroom {

// All calls of one kernel, copy or API function.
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
  // For one inference. Unknown if the source lists layers without timing them.
  Number mean_ms;
};

struct IdleGap {
  // The kernels or copies on either side.
  std::string after;
  std::string before;
  int64_t count = 0;
  double total_ms = 0;
};

struct Profile {
  // How many inferences the kernels, copies and calls add up over. Unknown for a whole program.
  Count inferences;
  // From the first thing that the GPU did to the last.
  Number gpu_span_ms;
  Number gpu_busy_ms;
  Number gpu_idle_ms;
  std::vector<IdleGap> gaps;
  // What the layers' times are: "gpu" for their kernels', or "host".
  Text layer_clock;
  // Why a part is missing.
  std::vector<std::string> missing;
};

// Runtimes search for algorithms again whenever an input has a shape that they have not seen.
struct ShapeChanges {
  int64_t count = 0;
  double first_seen_ms = 0;
  double repeated_ms = 0;
};

// A user's own program.
struct Program {
  std::vector<std::string> arguments;
  Count exit_code;
  Number wall_s;
  Number user_s;
  Number system_s;
  Number media_s;
  Number real_time_factor;
};

}  // namespace headroom
