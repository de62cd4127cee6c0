#pragma once

#include "platform/nvpmodel.h"
#include "telemetry/sensor.h"
#include "telemetry/tegra_nodes.h"

namespace headroom {

// A Jetson's GPU load, clocks, temperature, power and power mode, from sysfs.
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
