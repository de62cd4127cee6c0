#include "hardware/telemetry/host_sensor.h"

#include <unistd.h>

#include "base/text.h"

namespace headroom {
namespace {

// Load is counted in ticks of 10 ms, so a shorter span would be mostly rounding.
constexpr double min_load_span_s = 0.19;

Number highest(const SystemFiles& files, const std::vector<fs::path>& nodes, double factor) {
  Number most;
  for (const fs::path& node : nodes) most = std::max(most, files.number(node, factor));
  return most;
}

}  // namespace

HostSensor::HostSensor(SystemFiles files)
    : files_(std::move(files)),
      clocks_(files_.glob("/sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq")) {
  for (const fs::path& monitor : files_.glob("/sys/class/hwmon/hwmon*")) {
    const Text name = files_.text(monitor / "name");
    if (name == "coretemp" || name == "k10temp") temperatures_.push_back(monitor / "temp1_input");
  }
}

void HostSensor::watch_all(std::vector<pid_t> processes) {
  const std::scoped_lock lock(watched_mutex_);
  watched_ = std::move(processes);
}

std::vector<pid_t> HostSensor::watched() const {
  const std::scoped_lock lock(watched_mutex_);
  return watched_;
}

void HostSensor::read(TelemetrySample& sample) {
  for (const pid_t process : watched()) {
    const Text status = files_.text(fmt::format("/proc/{}/status", process));
    if (const Number own = number_field(status, "VmRSS", kib_to_mb))
      sample.rss_mb = sample.rss_mb.value_or(0) + *own;
  }
  const Text memory = files_.text("/proc/meminfo");
  const Number total = number_field(memory, "MemTotal", kib_to_mb);
  const Number available = number_field(memory, "MemAvailable", kib_to_mb);
  if (total && available) sample.system_memory_mb = *total - *available;

  const Text paging = files_.text("/proc/vmstat");
  const Number swapped_in = number_field(paging, "pswpin");
  const Number swapped_out = number_field(paging, "pswpout");
  if (swapped_in && swapped_out)
    sample.swapped_pages = static_cast<int64_t>(*swapped_in + *swapped_out);

  sample.cpu_clock_mhz = highest(files_, clocks_, 1e-3);
  if (!sample.temperature_c) sample.temperature_c = highest(files_, temperatures_, 1e-3);
  read_load(sample);
}

std::optional<HostSensor::Ticks> HostSensor::read_ticks(double at_s) const {
  // user, nice, system, idle, iowait, irq, softirq, steal
  const auto system = words(field_of(files_.text("/proc/stat"), "cpu").value_or(""));
  if (system.size() < 8) return {};
  Ticks ticks{at_s};
  for (size_t i = 0; i < 8; ++i) {
    const double count = parse_number(system[i]).value_or(0);
    ticks.total += count;
    if (i != 3 && i != 4) ticks.busy += count;
  }
  // The process's name may hold spaces; user and system time are the 12th and 13th fields after it.
  for (const pid_t process : watched()) {
    const std::string stat = files_.text(fmt::format("/proc/{}/stat", process)).value_or("");
    if (const auto fields = words(stat.substr(stat.rfind(')') + 1)); fields.size() > 12) {
      ticks.process = ticks.process.value_or(0) + parse_number(fields[11]).value_or(0) +
                      parse_number(fields[12]).value_or(0);
    }
  }
  return ticks;
}

void HostSensor::read_load(TelemetrySample& sample) {
  if (last_ && last_->process && sample.at_s - last_->at_s < min_load_span_s) return;
  const auto now = read_ticks(sample.at_s);
  if (now && last_ && now->total > last_->total && now->at_s - last_->at_s >= min_load_span_s) {
    sample.system_cpu_percent = 100 * (now->busy - last_->busy) / (now->total - last_->total);
    // The count starts again when another process is watched.
    if (now->process && last_->process && now->process >= last_->process) {
      const double available =
          (now->at_s - last_->at_s) * static_cast<double>(sysconf(_SC_CLK_TCK));
      sample.process_cpu_percent = 100 * (*now->process - *last_->process) / available;
    }
  }
  last_ = now;
}

Number peak_rss_mb(pid_t process) {
  const std::string status = fmt::format("/proc/{}/status", process != 0 ? process : getpid());
  return number_field(SystemFiles().text(status), "VmHWM", kib_to_mb);
}

}  // namespace headroom
