#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "hardware/platform/system_files.h"
#include "hardware/telemetry/sensor.h"
#include "headroom/cuda_plugin.h"
#include "record/context.h"

namespace headroom {

// This holds whichever of Tegra's sysfs and NVML answer, in the order in which they are to be
// asked.
struct DeviceSensors {
  std::vector<std::unique_ptr<Sensor>> sensors;
  Text power_source;

  // Completes `info` from NVML. Both pointers are null for a run on the CPU.
  DeviceSensors(const SystemFiles& files, const HeadroomGpu* gpu, GpuInfo* info);

  // Returns these sensors and then one more, for a Sampler.
  std::vector<Sensor*> with(Sensor& last) const;
};

// A timeline is a bounded series of samples. When it is full, neighbours merge: peaks and
// throttling survive, and energy is a running total, so none of it is lost.
class Timeline {
 public:
  static constexpr size_t capacity = 1024;

  void add(TelemetrySample sample);
  std::vector<TelemetrySample> samples() const { return samples_; }

 private:
  void count_energy(TelemetrySample& sample);

  std::vector<TelemetrySample> samples_;
  size_t readings_per_sample_ = 1;
  size_t readings_in_last_ = 1;
  Number counter_origin_j_;
  std::optional<TelemetrySample> last_powered_;
};

// Reads the sensors on a thread of its own. The first reading is taken before the constructor
// returns, so that it can serve as a baseline.
class Sampler {
 public:
  Sampler(std::vector<Sensor*> sensors, int64_t origin_ns);

  // This may be called while the sampler reads.
  std::vector<TelemetrySample> so_far() const;
  std::vector<TelemetrySample> finish();

 private:
  void take_sample();

  std::vector<Sensor*> sensors_;
  int64_t origin_ns_;
  mutable std::mutex timeline_mutex_;
  Timeline timeline_;
  std::jthread thread_;
};

}  // namespace headroom
