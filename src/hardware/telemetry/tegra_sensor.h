#pragma once

#include "hardware/platform/nvpmodel.h"
#include "hardware/telemetry/sensor.h"
#include "hardware/telemetry/tegra_nodes.h"

namespace headroom {

// This reads a Jetson's GPU load, clocks, temperature, power and power mode from sysfs.
class TegraSensor final : public Sensor {
 public:
  explicit TegraSensor(SystemFiles files);

  void read(TelemetrySample& sample) override;
  Text power_source() const override;

 private:
  Number total_watts() const;

  SystemFiles files_;
  TegraNodes nodes_;
  NvpmodelConf conf_;
};

}  // namespace headroom
