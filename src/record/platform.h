// The section of a Record that holds a board's published figures.
#pragma once

#include "record/values.h"

namespace headroom {

struct PowerMode {
  int64_t id = 0;
  std::string name;
  bool is_default = false;
  Number gpu_clock_mhz;
  Count sm_count;
  std::optional<Peaks> peak_tops;
  Number memory_clock_mhz;
  Number bandwidth_gb_per_s;
  Count cpu_cores;
};

struct PlatformInfo {
  std::string name;
  std::string display_name;
  Text compute_capability;
  Text mode;
  Count sm_count;
  Number gpu_clock_mhz;
  Number tensor_clock_mhz;
  std::optional<Peaks> peak_tops;
  Number memory_gb;
  Number bandwidth_gb_per_s;
  Number advertised_tops;
  Text advertised_counts;
  std::vector<PowerMode> modes;
  Text target_host;
  Texts compilation_flags;
  std::map<std::string, std::string> sources;
  Number cache_mb;
  Number memory_clock_mhz;
};

}  // namespace headroom
