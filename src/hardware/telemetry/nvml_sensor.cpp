#include "hardware/telemetry/nvml_sensor.h"

#include <array>
#include <cmath>

#include "base/cuda.h"

namespace headroom {
namespace {

void fill(Number& field, double value) {
  if (!field && !std::isnan(value)) field = value;
}

// Idling and clocks that someone set on purpose are not throttling.
Texts throttle_names(uint64_t mask) {
  constexpr std::array<std::pair<uint64_t, const char*>, 5> reasons = {
      {{0x04, "power cap"},
       {0x08, "hardware slowdown"},
       {0x20, "temperature"},
       {0x40, "hardware temperature limit"},
       {0x80, "power brake"}}};
  Texts names;
  for (const auto& [bit, name] : reasons) {
    if ((mask & bit) != 0) names.emplace_back(name);
  }
  return names;
}

}  // namespace

std::unique_ptr<NvmlSensor> NvmlSensor::open(const HeadroomGpu& gpu, bool with_power) {
  const HeadroomCudaApi& api = cuda_api();
  void* monitor = nullptr;
  HeadroomError ignored;
  if (api.open_monitor(&gpu, &monitor, &ignored) != HEADROOM_OK) return nullptr;
  return std::make_unique<NvmlSensor>(api, monitor, with_power);
}

NvmlSensor::NvmlSensor(const HeadroomCudaApi& api, void* monitor, bool with_power)
    : api_(api),
      monitor_(monitor, api.close_monitor),
      with_power_(with_power && !std::isnan(reading().power_w)) {}

HeadroomGpuReading NvmlSensor::reading() const {
  HeadroomGpuReading result{};
  api_.read_monitor(monitor_.get(), &result);
  return result;
}

void NvmlSensor::read(TelemetrySample& sample) {
  const HeadroomGpuReading now = reading();
  fill(sample.gpu_load_percent, now.load_percent);
  fill(sample.gpu_clock_mhz, now.clock_mhz);
  fill(sample.memory_clock_mhz, now.memory_clock_mhz);
  fill(sample.gpu_memory_mb, now.memory_used_bytes / 1e6);
  fill(sample.temperature_c, now.temperature_c);
  if (with_power_) {
    fill(sample.power_w, now.power_w);
    fill(sample.energy_j, now.energy_j);
  }
  if (now.throttle_reasons >= 0) sample.throttle_reasons = throttle_names(now.throttle_reasons);
  if (now.process_count >= 0) sample.gpu_process_count = now.process_count;
}

Text NvmlSensor::power_source() const {
  return with_power_ ? Text("the GPU alone (NVML)") : Text();
}

void NvmlSensor::describe(GpuInfo& gpu) const {
  const HeadroomGpuReading now = reading();
  if (now.driver_version[0] != '\0') gpu.driver_version = now.driver_version;
  fill(gpu.power_limit_w, now.power_limit_w);
}

}  // namespace headroom
