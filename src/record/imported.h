// The sections of a Record that only other tools' logs fill.
#pragma once

#include "record/values.h"

namespace headroom {

struct LogFile {
  std::string file;
  Texts formats;
};

struct UnreadRow {
  std::string file;
  int64_t line = 0;
  std::string reason;
  std::string text;
};

// Holds an error or a warning that a tool printed.
struct LogMessage {
  // This names its entry in known_messages.yml.
  std::string id;
  // These are the first line of this kind, and how many there were.
  std::string text;
  int64_t count = 1;
  // This numbers the run that printed it, from 1.
  int64_t run = 1;
};

// Sums up the rates that a pipeline printed for one stream of video.
struct StreamRate {
  int64_t count = 0;
  double min_fps = 0;
  double median_fps = 0;
  double max_fps = 0;
};

struct Import {
  std::vector<LogFile> files;
  int64_t unread_count = 0;
  std::vector<UnreadRow> unread_rows;
  int64_t run_count = 0;
  // This numbers the run that the top level shows, from 1.
  Count shown_run;
  std::vector<LogMessage> messages;
  std::vector<StreamRate> streams;
};

// Holds cutlass_profiler's result for one kernel on one problem.
struct ProfiledGemm {
  std::string name;
  std::string shape;
  Text precision;
  bool sparse = false;
  std::optional<bool> tensor_cores;
  double time_ms = 0;
  double tops = 0;
  Number gb_per_s;
  Text disposition;
};

// Holds what a tool was asked to do, so that rules can check what it did.
struct Request {
  Text command;
  Texts precisions;
  std::optional<bool> sparsity;
  Count dla_core;
  Number idle_ms;
  Count sparse_eligible_layers;
  Count sparse_picked_layers;
};

struct Rail {
  std::string name;
  double mean_w = 0;
  double max_w = 0;
};

// Summarizes every sample, where the timeline keeps only some. tegrastats' "MB" are MiB.
struct Tegrastats {
  int64_t sample_count = 0;
  // Boards are told apart by their total memory.
  int64_t board_count = 0;
  bool has_timestamps = false;
  double ram_first_mib = 0;
  double ram_max_mib = 0;
  double ram_total_mib = 0;
  Number max_gpu_load_percent;
  // These two are medians.
  Number busiest_core_percent;
  Number memory_load_percent;
  // These count the samples with a busy GPU, and those in which it ran under half its top clock.
  int64_t busy_count = 0;
  int64_t slow_busy_count = 0;
  Number max_gpu_clock_mhz;
  std::vector<Rail> rails;
  // These count and describe the samples in which a clock fell only under load. The clock is empty
  // if it was the CPU's.
  int64_t throttled_count = 0;
  Number throttled_gpu_clock_mhz;
  Number throttled_power_w;
};

}  // namespace headroom
