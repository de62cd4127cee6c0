#pragma once

#include <sys/types.h>

#include <mutex>

#include "hardware/platform/system_files.h"
#include "hardware/telemetry/sensor.h"

namespace headroom {

// This reads memory, CPU load and clock, and swapping, of the system, and of some processes.
class HostSensor final : public Sensor {
 public:
  explicit HostSensor(SystemFiles files);

  // These may be called while another thread reads.
  void watch(pid_t process) { watch_all({process}); }
  // The processes' figures are added up.
  void watch_all(std::vector<pid_t> processes);
  void read(TelemetrySample& sample) override;

 private:
  struct Ticks {
    double at_s = 0;
    double busy = 0;
    double total = 0;
    Number process;
  };

  std::vector<pid_t> watched() const;
  std::optional<Ticks> read_ticks(double at_s) const;
  void read_load(TelemetrySample& sample);

  SystemFiles files_;
  std::vector<fs::path> clocks_;
  std::vector<fs::path> temperatures_;
  mutable std::mutex watched_mutex_;
  std::vector<pid_t> watched_;
  std::optional<Ticks> last_;
};

// Returns the most that a process has held in RAM. The ID 0 means this process.
Number peak_rss_mb(pid_t process);

}  // namespace headroom
