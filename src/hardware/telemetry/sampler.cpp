#include "hardware/telemetry/sampler.h"

#include <algorithm>

#include "base/clock.h"
#include "hardware/platform/host.h"
#include "hardware/telemetry/nvml_sensor.h"
#include "hardware/telemetry/tegra_sensor.h"

namespace headroom {
namespace {

constexpr std::chrono::milliseconds interval(50);

// The first sample of a pair gives way to the second.
void absorb(TelemetrySample& later, const TelemetrySample& earlier) {
  later.rss_mb = std::max(later.rss_mb, earlier.rss_mb);
  later.gpu_memory_mb = std::max(later.gpu_memory_mb, earlier.gpu_memory_mb);
  later.system_memory_mb = std::max(later.system_memory_mb, earlier.system_memory_mb);
  later.temperature_c = std::max(later.temperature_c, earlier.temperature_c);
  later.gpu_process_count = std::max(later.gpu_process_count, earlier.gpu_process_count);
  if (!later.process_cpu_percent) later.process_cpu_percent = earlier.process_cpu_percent;
  if (!later.system_cpu_percent) later.system_cpu_percent = earlier.system_cpu_percent;
  if (!later.throttle_reasons || later.throttle_reasons->empty()) {
    later.throttle_reasons = earlier.throttle_reasons;
  }
}

}  // namespace

DeviceSensors::DeviceSensors(const SystemFiles& files, const HeadroomGpu* gpu, GpuInfo* info) {
  if (is_tegra(files)) {
    power_source = sensors.emplace_back(std::make_unique<TegraSensor>(files))->power_source();
  }
  if (auto nvml = gpu != nullptr ? NvmlSensor::open(*gpu, !power_source) : nullptr) {
    nvml->describe(*info);
    if (!power_source) power_source = nvml->power_source();
    sensors.push_back(std::move(nvml));
  }
}

std::vector<Sensor*> DeviceSensors::with(Sensor& last) const {
  std::vector<Sensor*> all;
  for (const auto& sensor : sensors) all.push_back(sensor.get());
  all.push_back(&last);
  return all;
}

void Timeline::count_energy(TelemetrySample& sample) {
  if (sample.energy_j) {
    if (!counter_origin_j_) counter_origin_j_ = sample.energy_j;
    *sample.energy_j -= *counter_origin_j_;
  } else if (sample.power_w && !counter_origin_j_) {
    sample.energy_j = 0;
    if (const auto& last = last_powered_) {
      sample.energy_j = last->energy_j.value() +
                        (last->power_w.value() + *sample.power_w) / 2 * (sample.at_s - last->at_s);
    }
    last_powered_ = sample;
  }
}

void Timeline::add(TelemetrySample sample) {
  count_energy(sample);
  if (readings_in_last_ < readings_per_sample_) {
    absorb(sample, samples_.back());
    samples_.back() = std::move(sample);
    ++readings_in_last_;
    return;
  }
  // The baseline, sample 0, is never merged.
  if (samples_.size() > capacity) {
    for (size_t i = 1; i <= capacity / 2; ++i) {
      absorb(samples_[2 * i], samples_[2 * i - 1]);
      samples_[i] = std::move(samples_[2 * i]);
    }
    samples_.resize(capacity / 2 + 1);
    readings_per_sample_ *= 2;
  }
  samples_.push_back(std::move(sample));
  readings_in_last_ = 1;
}

Sampler::Sampler(std::vector<Sensor*> sensors, int64_t origin_ns)
    : sensors_(std::move(sensors)), origin_ns_(origin_ns) {
  take_sample();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any wake;
    while (!wake.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); }))
      take_sample();
  });
}

void Sampler::take_sample() {
  TelemetrySample sample{to_seconds(now_ns() - origin_ns_)};
  for (Sensor* sensor : sensors_) sensor->read(sample);
  const std::scoped_lock lock(timeline_mutex_);
  timeline_.add(std::move(sample));
}

std::vector<TelemetrySample> Sampler::so_far() const {
  const std::scoped_lock lock(timeline_mutex_);
  return timeline_.samples();
}

std::vector<TelemetrySample> Sampler::finish() {
  thread_ = {};
  return timeline_.samples();
}

}  // namespace headroom
