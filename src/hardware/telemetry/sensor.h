#pragma once

#include "record/telemetry.h"

namespace headroom {

class Sensor {
 public:
  virtual ~Sensor() = default;
  // Fills in what it knows and no earlier sensor did. `at_s` is already set.
  virtual void read(TelemetrySample& sample) = 0;
  // Returns what the sensor's power readings cover, if it has any.
  virtual Text power_source() const { return {}; }
};

}  // namespace headroom
