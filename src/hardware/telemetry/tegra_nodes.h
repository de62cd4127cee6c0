// This finds where a Jetson keeps its sensors. Paths differ from Nano to Thor and do not follow the
// JetPack version, so they are found by looking.
#pragma once

#include "hardware/platform/system_files.h"

namespace headroom {

struct PowerRail {
  std::string name;
  // Their product, times `factor`, is watts: one node for power, or two for voltage and current.
  std::vector<fs::path> nodes;
  double factor = 1;
  fs::path millivolts;

  Number watts(const SystemFiles& files) const;
};

struct ThermalZone {
  std::string name;
  fs::path folder;

  // Returns nothing while the zone is switched off.
  Number celsius(const SystemFiles& files) const;
};

// A path is empty if the board has no such node, or this user may not read it.
struct TegraNodes {
  fs::path gpu_devfreq;
  fs::path gpu_load;
  fs::path memory_clock;
  std::vector<ThermalZone> zones;
  // These rails add up to the module's power, with nothing counted twice.
  std::vector<PowerRail> total_rails;
};

TegraNodes find_tegra_nodes(const SystemFiles& files);

// A module's power is that of its input rail. Without one, it is the sum of those that add to it.
bool is_input_rail(std::string_view name);
bool adds_to_total(std::string_view name);

}  // namespace headroom
