// The sections of a Record that the device's sensors fill.
#pragma once

#include "record/values.h"

namespace headroom {

struct Memory {
  Number peak_rss_mb;
  Number peak_gpu_mb;
  Number peak_system_rise_mb;
};

struct Energy {
  Text source;
  Number mean_power_w;
  Number per_inference_j;
  Text unknown_reason;
};

struct TelemetrySample {
  double at_s = 0;
  Number rss_mb;
  Number system_memory_mb;
  Number process_cpu_percent;
  Number system_cpu_percent;
  Number cpu_clock_mhz;
  Number gpu_load_percent;
  Number gpu_clock_mhz;
  Number memory_clock_mhz;
  Number gpu_memory_mb;
  Number temperature_c;
  Number power_w;
  Number energy_j;
  Count swapped_pages;
  Count gpu_process_count;
  Text power_mode;
  std::optional<Texts> throttle_reasons;
};

// Summarizes the telemetry of the steady state.
struct TelemetrySummary {
  Number process_cpu_percent;
  Number system_cpu_percent;
  Number cpu_clock_mhz;
  Number gpu_load_percent;
  Number gpu_clock_mhz;
  Number memory_clock_mhz;
  Number max_temperature_c;
  Count swapped_pages;
  Count other_gpu_processes;
  Texts power_modes;
  std::optional<Texts> throttle_reasons;
};

}  // namespace headroom
