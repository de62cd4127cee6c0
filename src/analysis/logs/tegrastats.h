// tegrastats, from the Nano's to Thor's. Its logs run for days, so they are read as a stream.
#pragma once

#include <set>

#include "analysis/logs/log.h"
#include "hardware/telemetry/sampler.h"

namespace headroom {

// Counts whole numbers, which gives exact medians of any length of log in little memory.
class ValueCounts {
 public:
  void add(Number value);
  Number median() const;
  Number least() const;
  Number most() const;
  int64_t count_below(double limit) const;
  int64_t count() const { return total_; }

 private:
  std::map<int, int64_t> counts_;
  int64_t total_ = 0;
};

// A governor lowers a clock when the load falls. A clock that falls only under load is throttled.
struct ClockDips {
  // These are the readings under load that lie well below an earlier one, and the power at them.
  ValueCounts dips;
  ValueCounts power_w;
  // These are all the other readings.
  ValueCounts held;
  int64_t idle_count = 0;

  // Returns whether the reading is a dip.
  bool add(Number mhz, bool is_loaded);
  bool falls_only_under_load() const;
};

class TegrastatsReader {
 public:
  // Returns whether `take` may want the line.
  bool starts_sample(std::string_view line, bool may_be_cut) const;
  // Returns false for another tool's line, and throws BadRow for a damaged one. `may_be_cut` says
  // that it was the last, and had no end.
  bool take(std::string_view line, bool may_be_cut);

  // Adds nothing if there was no sample.
  void add_to(Record& record) const;
  // Returns the mean between two times of the board's calendar, if it has enough samples.
  Number mean_power_w(const std::array<double, 2>& seconds) const;

 private:
  struct Sample;
  struct RailSum {
    std::string name;
    double sum_mw = 0;
    double max_mw = 0;
    int64_t count = 0;
  };

  void add(const Sample& sample);
  Number add_rails(const Sample& sample);
  bool is_gpu_throttled() const;
  bool is_cpu_throttled() const;
  DeviceState device_state() const;

  Tegrastats summary_;
  Timeline timeline_;
  Number first_second_;
  double last_at_s_ = -1;
  std::set<double> memory_sizes_;
  std::vector<RailSum> rails_;
  RailSum total_power_;
  Number least_swap_mib_;
  double swap_growth_mib_ = 0;
  Number largest_free_block_mib_;
  Number temperature_c_;
  std::string hottest_zone_;
  int64_t cores_present_ = 0;
  int64_t cores_online_ = 0;
  ValueCounts cpu_load_, busiest_core_, cpu_clock_, gpu_load_, gpu_clock_, busy_gpu_clock_,
      memory_load_, memory_clock_;
  ClockDips gpu_dips_, cpu_dips_;
};

// Appends a line to a sample that a terminal has wrapped, and says whether it was such a rest.
// `has_gap` says that the text still had a space at the break.
bool continue_sample(std::string& sample, std::string_view line, bool has_gap);

}  // namespace headroom
