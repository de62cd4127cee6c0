// The section of a Record that says what state a device is in.
#pragma once

#include "record/values.h"

namespace headroom {

struct Software {
  std::string name;
  std::string version;
  // It was built for this CUDA, such as "12.6", or for "none".
  Text cuda;
};

// Describes a piece of software that is missing, or that does not fit the others.
struct SoftwareProblem {
  std::string piece;
  std::string problem;
  // As a rule this is a command.
  std::string fix;
  std::string needed_for = {};
  // Most users can do without it.
  bool is_optional = false;
};

struct ModeLimits {
  int64_t id = 0;
  std::string name;
  Number gpu_clock_mhz;
  Count sm_count;
  Count cpu_cores;
  Number cpu_clock_mhz;
  Number memory_clock_mhz;
};

struct ClockState {
  std::string name;
  Number current_mhz;
  // The governor keeps the clock between these two.
  Number min_mhz;
  Number max_mhz;
  // This is the top of the hardware's table of clocks.
  Number highest_step_mhz;
  // The power mode promises this clock.
  Number mode_mhz;
  // The hardware itself reports this clock, which only root may read.
  Number hardware_mhz;
};

struct DeviceState {
  bool is_jetson = false;
  Text module;
  Text jetpack;
  // This is the newest CUDA that the driver serves, or its major version.
  Text driver_cuda;
  Text driver_version;
  bool has_cuda_compat = false;
  std::vector<Software> software;
  // Only `doctor` fills in these two. Each plug-in is ready, compiled on first use, or unavailable.
  std::map<std::string, std::string> plugins;
  std::vector<SoftwareProblem> software_problems;

  std::optional<ModeLimits> mode;
  std::optional<ModeLimits> fastest_mode;
  // This is the evidence that nvpmodel.conf was written for another module, if it was.
  Text foreign_mode_file;
  std::vector<ClockState> clocks;
  // This is set where a log tells it, but not the clocks' limits.
  std::optional<bool> clocks_pinned;
  Count cores_present;
  Count cores_online;

  Text hottest_zone;
  Number temperature_c;
  Texts thermal_limiters;
  std::map<std::string, int64_t> over_current_events;
  Number input_volts;

  Number memory_available_mb;
  // No free piece of memory is larger than this, though the kernel tracks none over a few MB.
  Number largest_free_block_mb;
  // The kernel keeps this pool for devices that need their memory in one piece.
  Number cma_total_mb;
  Number cma_free_mb;
  Number gpu_memory_used_mb;
  Count gpu_process_count;
  Texts gpu_processes;
  bool mps_running = false;
  // A Jetson should have these files, and this user could not read them.
  Texts unreadable;
  // An nvpmodel.conf among imported logs lists these modes, as in "2 MODE_30W".
  Texts configured_modes;
};

}  // namespace headroom
