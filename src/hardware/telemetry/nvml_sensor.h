#pragma once

#include <memory>

#include "hardware/telemetry/sensor.h"
#include "headroom/cuda_plugin.h"
#include "record/context.h"

namespace headroom {

class NvmlSensor final : public Sensor {
 public:
  // Returns null if NVML does not answer for this GPU, as on JetPack 4 and 5. `with_power` is false
  // when another sensor measures power: the two cover different parts and must not be mixed.
  static std::unique_ptr<NvmlSensor> open(const HeadroomGpu& gpu, bool with_power);

  NvmlSensor(const HeadroomCudaApi& api, void* monitor, bool with_power);

  void read(TelemetrySample& sample) override;
  Text power_source() const override;
  // Adds the driver's version and the power limit.
  void describe(GpuInfo& gpu) const;

 private:
  HeadroomGpuReading reading() const;

  const HeadroomCudaApi& api_;
  std::unique_ptr<void, void (*)(void*)> monitor_;
  bool with_power_;
};

}  // namespace headroom
