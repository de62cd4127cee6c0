#include "hardware/telemetry/tegra_nodes.h"

#include "base/text.h"

namespace headroom {
namespace {

fs::path first_readable(const SystemFiles& files, const std::vector<fs::path>& candidates) {
  for (const fs::path& candidate : candidates) {
    if (files.number(candidate)) return candidate;
  }
  return {};
}

fs::path find_gpu_devfreq(const SystemFiles& files) {
  // Thor's gpu-nvd-0 is the video clock.
  for (const std::string name : {"*.gpu", "*.gp10b", "*.gv11b", "*.ga10b", "gpu-gpc-0"}) {
    if (const auto found = files.glob("/sys/class/devfreq/" + name); !found.empty())
      return found[0];
  }
  return {};
}

std::vector<ThermalZone> find_zones(const SystemFiles& files) {
  std::vector<ThermalZone> zones;
  for (const fs::path& folder : files.glob("/sys/devices/virtual/thermal/thermal_zone*")) {
    // The power chip's zone reports a constant.
    const Text name = files.text(folder / "type");
    if (name && !contains(lower(*name), "pmic")) zones.push_back({*name, folder});
  }
  return zones;
}

std::vector<PowerRail> find_rails(const SystemFiles& files) {
  std::vector<PowerRail> rails;
  for (const fs::path& label :
       files.glob("/sys/bus/i2c/drivers/ina3221x/*/iio*device*/rail_name_?")) {
    const char channel = label.string().back();
    rails.push_back({files.text(label).value_or("?"),
                     {label.parent_path() / fmt::format("in_power{}_input", channel)},
                     1e-3,
                     label.parent_path() / fmt::format("in_voltage{}_input", channel)});
  }
  // Channels past the third are shunt voltages and their sum.
  for (const fs::path& label :
       files.glob("/sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in[1-3]_label")) {
    const char channel = label.filename().string()[2];
    rails.push_back({files.text(label).value_or("?"),
                     {label.parent_path() / fmt::format("in{}_input", channel),
                      label.parent_path() / fmt::format("curr{}_input", channel)},
                     1e-6,
                     label.parent_path() / fmt::format("in{}_input", channel)});
  }
  return rails;
}

std::vector<PowerRail> rails_of_total(std::vector<PowerRail> rails) {
  for (const PowerRail& rail : rails) {
    if (is_input_rail(rail.name)) return {rail};
  }
  std::erase_if(rails, [](const PowerRail& rail) { return !adds_to_total(rail.name); });
  return rails;
}

}  // namespace

bool is_input_rail(std::string_view name) { return name == "POM_5V_IN" || name == "VDD_IN"; }

// NC is not connected, and AGX Orin's memory rail is fed from VIN_SYS_5V0. Thor's VIN feeds the
// whole carrier board, with its fan, disk and network, and so holds the module's rails again.
bool adds_to_total(std::string_view name) {
  return name != "NC" && name != "VDDQ_VDD2_1V8AO" && name != "VIN";
}

Number PowerRail::watts(const SystemFiles& files) const {
  double product = factor;
  for (const fs::path& node : nodes) {
    const Number value = files.number(node);
    if (!value) return {};
    product *= *value;
  }
  return product;
}

Number ThermalZone::celsius(const SystemFiles& files) const {
  const Number value = files.number(folder / "temp", 1e-3);
  return value > -100.0 ? value : Number();
}

TegraNodes find_tegra_nodes(const SystemFiles& files) {
  TegraNodes nodes;
  nodes.gpu_devfreq = find_gpu_devfreq(files);
  nodes.gpu_load =
      first_readable(files, {nodes.gpu_devfreq / "device/load", "/sys/devices/gpu.0/load",
                             "/sys/devices/platform/gpu.0/load"});
  nodes.memory_clock = first_readable(
      files, {"/sys/kernel/debug/bpmp/debug/clk/emc/rate",
              "/sys/kernel/debug/clk/override.emc/clk_rate", "/sys/class/devfreq/bwmgr/cur_freq"});
  nodes.zones = find_zones(files);
  nodes.total_rails = rails_of_total(find_rails(files));
  return nodes;
}

}  // namespace headroom
