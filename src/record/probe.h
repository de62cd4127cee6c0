// The sections of a Record that say what a device can do.
#pragma once

#include "record/values.h"

namespace headroom {

struct Rung {
  std::string name;
  Number tops;
  std::string detail;
  // This says why it differs from the rung above, or why it has no figure.
  Text reason;
  Number clock_mhz;
};

struct Ladder {
  std::string name;  // The precision.
  std::vector<Rung> rungs;
  // These measure older instructions, and the other layout.
  std::vector<Rung> asides;
};

// Holds a library's matrix product, timed with its best algorithm and with its default one.
struct GemmResult {
  std::string name;  // The precision.
  std::vector<int64_t> shape;
  std::string layout;
  std::string output_type;
  double time_ms = 0;
  double tops = 0;
  double gb_per_s = 0;
  bool fits_in_cache = false;
  double default_tops = 0;
  std::string algorithm;
  int64_t algorithms_tried = 0;
  Texts kernels;
};

struct Bandwidth {
  double working_set_mb = 0;
  double read_gb_per_s = 0;
  double write_gb_per_s = 0;
  double copy_gb_per_s = 0;
};

struct Transfer {
  std::string name;
  double gb_per_s = 0;
};

struct CallLatency {
  std::string name;
  Number size_mb;
  Count live_handles;
  int64_t count = 0;
  Number p50_us;
  Number p90_us;
  Number p99_us;
  double max_us = 0;
};

struct PoolSaving {
  double size_mb = 0;
  double fresh_us = 0;
  double reused_us = 0;
};

struct AddressSpace {
  double largest_gb = 0;
  double total_gb = 0;
  bool exhausted = false;
  std::string refusal;
  double free_memory_gb = 0;
  double memory_used_mb = 0;
};

struct CpuRates {
  int64_t threads = 0;
  double gflops = 0;
  double read_gb_per_s = 0;
  double copy_gb_per_s = 0;
  // The threads had their cores for at least this share of each measurement.
  Number core_share;
};

struct CoreClock {
  int64_t cpu = 0;
  double measured_mhz = 0;
  Number reported_mhz;
};

struct CpuProbe {
  std::string instructions;
  std::vector<CoreClock> clocks;
  CpuRates one_core;
  CpuRates all_cores;
};

struct Sustained {
  std::string load;
  std::vector<double> at_s;
  std::vector<double> tops;
};

struct Skipped {
  std::string name;
  std::string reason;
  bool wrong_result = false;
};

struct Probe {
  std::string device;
  Number gpu_clock_mhz;
  Number cache_mb;
  std::vector<Ladder> compute;
  std::vector<GemmResult> best_gemms;
  std::vector<GemmResult> user_gemms;
  std::vector<Bandwidth> bandwidth;
  std::vector<Transfer> transfers;
  std::vector<CallLatency> calls;
  std::vector<CallLatency> virtual_memory;
  std::vector<CallLatency> baselines;
  std::vector<PoolSaving> pool;
  std::optional<AddressSpace> address_space;
  std::optional<CpuProbe> cpu;
  std::optional<Sustained> sustained;
  std::vector<Skipped> skipped;
  // Other programs used this much while the probe rested, before and after it measured the GPU.
  Number other_gpu_load_percent;
  Count other_gpu_processes;
  Number other_cpu_percent;
};

// Holds the best that probes have seen a device do, in its present mode.
struct Ceiling {
  std::string probed_at;
  Peaks tops;
  Number bandwidth_gb_per_s;
  Number cache_mb;
};

}  // namespace headroom
