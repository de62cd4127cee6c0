#include "hardware/telemetry/tegra_sensor.h"

#include "base/text.h"

namespace headroom {

TegraSensor::TegraSensor(SystemFiles files)
    : files_(std::move(files)),
      nodes_(find_tegra_nodes(files_)),
      conf_(read_nvpmodel_conf(files_)) {}

Number TegraSensor::total_watts() const {
  Number total;
  for (const PowerRail& rail : nodes_.total_rails) {
    // A sum that lacks a rail would look right and be too low.
    const Number watts = rail.watts(files_);
    if (!watts) return {};
    total = total.value_or(0) + *watts;
  }
  return total;
}

void TegraSensor::read(TelemetrySample& sample) {
  sample.power_w = total_watts();
  if (!nodes_.gpu_load.empty()) sample.gpu_load_percent = files_.number(nodes_.gpu_load, 0.1);
  if (!nodes_.gpu_devfreq.empty())
    sample.gpu_clock_mhz = files_.number(nodes_.gpu_devfreq / "cur_freq", 1e-6);
  if (!nodes_.memory_clock.empty())
    sample.memory_clock_mhz = files_.number(nodes_.memory_clock, 1e-6);
  for (const ThermalZone& zone : nodes_.zones) {
    sample.temperature_c = std::max(sample.temperature_c, zone.celsius(files_));
  }
  sample.power_mode = current_mode_name(files_, conf_);
}

Text TegraSensor::power_source() const {
  if (!total_watts()) return {};
  return fmt::format("the whole module ({})",
                     join(collect(nodes_.total_rails, &PowerRail::name), " + "));
}

}  // namespace headroom
