// The power mode, and whether the clocks keep its promise.
#include "base/text.h"
#include "hardware/doctor/inspect.h"
#include "hardware/platform/nvpmodel.h"
#include "hardware/platform/peaks.h"
#include "hardware/telemetry/tegra_nodes.h"

namespace headroom {
namespace {

const fs::path cpu_folder = "/sys/devices/system/cpu";

// Of a list such as "0,3-5".
Count count_cpus(const Text& list) {
  if (!list) return {};
  int64_t count = 0;
  for (const std::string& range : split(*list, ',')) {
    const auto ends = split(range, '-');
    const Count first = parse_integer(ends.front());
    const Count last = parse_integer(ends.back());
    if (!first || !last) return {};
    count += *last - *first + 1;
  }
  return count;
}

// Returns the core that a setting such as "CPU_ONLINE CORE_7" switches.
Count core_of(const std::string& key) {
  constexpr std::string_view prefix = "CPU_ONLINE CORE_";
  return key.starts_with(prefix) ? parse_integer(key.substr(prefix.size())) : Count();
}

bool has_the_modes_of(const NvpmodelConf& conf, const PlatformDefinition& definition) {
  return !conf.modes.empty() &&
         std::ranges::equal(conf.modes, definition.info.modes,
                            [](const ConfiguredMode& configured, const PowerMode& known) {
                              return configured.id == known.id && is_called(known, configured.name);
                            });
}

// An image that was cloned from another Jetson brings that one's nvpmodel.conf along.
Text foreign_evidence(const NvpmodelConf& conf, const Catalog& catalog, const Text& module,
                      Count cores_present) {
  Texts evidence;
  Count last_core;
  for (const ConfiguredMode& mode : conf.modes) {
    for (const auto& [key, value] : mode.settings) {
      if (value == 1) last_core = std::max(last_core, core_of(key));
    }
  }
  if (cores_present && last_core >= cores_present) {
    evidence.push_back(fmt::format("It switches on {} CPU cores, and this module has {}.",
                                   *last_core + 1, *cores_present));
  }
  const auto is_own = [&](const PlatformDefinition& definition) {
    return contains(definition.modules, module);
  };
  const auto fits = [&](const auto& definition) { return has_the_modes_of(conf, definition); };
  const auto& all = catalog.all();
  const auto* owner = find_where(all, fits);
  if (owner != nullptr && any_of(all, is_own) &&
      none_of(all, [&](const auto& one) { return is_own(one) && fits(one); })) {
    evidence.push_back(fmt::format("Its modes are those of the {}, and this module is {}.",
                                   owner->info.display_name, *module));
  }
  return evidence.empty() ? Text() : join(evidence, " ");
}

void add_cpu_limits(const ConfiguredMode& configured, Count cores_present, ModeLimits& limits) {
  limits.cpu_cores = cores_present;
  for (const auto& [key, value] : configured.settings) {
    if (const Count core = core_of(key); core && core < cores_present && value == 0)
      --*limits.cpu_cores;
    // Clusters may have different caps, and the lowest is the one that all of them reach.
    if (key.starts_with("CPU_") && key.ends_with(" MAX_FREQ") && value > 0) {
      limits.cpu_clock_mhz = std::min(limits.cpu_clock_mhz.value_or(INFINITY), value / 1e3);
    }
  }
}

// A board may have the Super modes in nvpmodel.conf while its firmware and device tree do not.
Number super_clock_mhz(const Catalog& catalog, const Text& module) {
  for (const PlatformDefinition& definition : catalog.all()) {
    if (definition.super && contains(definition.modules, module))
      return definition.info.gpu_clock_mhz;
  }
  return {};
}

ClockState gpu_clock(const SystemFiles& files, const fs::path& folder, Number promised_mhz) {
  ClockState clock{"gpu", files.number(folder / "cur_freq", 1e-6),
                   files.number(folder / "min_freq", 1e-6),
                   files.number(folder / "max_freq", 1e-6)};
  Number best_step;
  for (const std::string& word : words(files.text(folder / "available_frequencies").value_or(""))) {
    const Number step = parse_number(word) ? Number(*parse_number(word) / 1e6) : Number();
    clock.highest_step_mhz = std::max(clock.highest_step_mhz, step);
    if (step <= promised_mhz) best_step = std::max(best_step, step);
  }
  // A cap between two steps promises the lower one.
  clock.mode_mhz = clock.highest_step_mhz > promised_mhz && best_step ? best_step : promised_mhz;
  return clock;
}

}  // namespace

std::vector<ModeLimits> mode_limits(const NvpmodelConf& conf,
                                    const std::optional<PlatformInfo>& platform,
                                    Count cores_present) {
  std::vector<ModeLimits> modes;
  for (const PowerMode& mode : platform ? platform->modes : std::vector<PowerMode>()) {
    modes.push_back({.id = mode.id,
                     .name = mode.name,
                     .gpu_clock_mhz = mode.gpu_clock_mhz,
                     .sm_count = mode.sm_count,
                     .memory_clock_mhz = mode.memory_clock_mhz});
  }
  for (const ConfiguredMode& configured : conf.modes) {
    if (!contains(modes, configured.id, &ModeLimits::id))
      modes.push_back({configured.id, configured.name});
    add_cpu_limits(configured, cores_present, *find_in(modes, configured.id, &ModeLimits::id));
  }
  return modes;
}

std::optional<ModeLimits> fastest_of(const std::vector<ModeLimits>& modes) {
  if (modes.empty()) return {};
  return std::ranges::max(modes, {}, [](const ModeLimits& mode) {
    return std::tuple(
        mode.name.starts_with("MAXN"),
        mode.gpu_clock_mhz.value_or(0) * static_cast<double>(mode.sm_count.value_or(1)),
        mode.memory_clock_mhz, mode.cpu_cores, mode.cpu_clock_mhz.value_or(INFINITY), mode.id);
  });
}

void inspect_modes(const SystemFiles& files, const Catalog& catalog,
                   const std::optional<PlatformInfo>& platform, DeviceState& state) {
  const NvpmodelConf conf = read_nvpmodel_conf(files);
  const Count cores_present = count_cpus(files.text(cpu_folder / "present"));
  state.foreign_mode_file = foreign_evidence(conf, catalog, state.module, cores_present);
  std::vector<ModeLimits> modes = mode_limits(conf, platform, cores_present);
  for (ModeLimits& mode : modes) {
    if (mode.name == "MAXN_SUPER")
      mode.gpu_clock_mhz = std::max(mode.gpu_clock_mhz, super_clock_mhz(catalog, state.module));
  }
  if (const Count id = current_mode_id(files)) {
    const auto* found = find_in(modes, *id, &ModeLimits::id);
    state.mode = found != nullptr ? *found : ModeLimits{*id, fmt::format("mode {}", *id)};
  }
  state.fastest_mode = fastest_of(modes);
}

void inspect_clocks(const SystemFiles& files, DeviceState& state) {
  state.cores_present = count_cpus(files.text(cpu_folder / "present"));
  state.cores_online = count_cpus(files.text(cpu_folder / "online"));
  const TegraNodes nodes = find_tegra_nodes(files);
  if (!nodes.gpu_devfreq.empty()) {
    state.clocks.push_back(
        gpu_clock(files, nodes.gpu_devfreq, state.mode ? state.mode->gpu_clock_mhz : Number()));
  }
  for (const fs::path& policy : files.glob(cpu_folder / "cpufreq/policy*")) {
    const auto mhz = [&](const char* node) { return files.number(policy / node, 1e-3); };
    ClockState clock{"cpu" + policy.filename().string().substr(6),
                     mhz("scaling_cur_freq"),
                     mhz("scaling_min_freq"),
                     mhz("scaling_max_freq"),
                     mhz("cpuinfo_max_freq"),
                     {},
                     mhz("cpuinfo_cur_freq")};
    // The performance governor stays at the top of its range.
    if (files.text(policy / "scaling_governor") == "performance") clock.min_mhz = clock.max_mhz;
    if (state.mode && state.mode->cpu_cores && clock.highest_step_mhz) {
      clock.mode_mhz =
          std::min(*clock.highest_step_mhz, state.mode->cpu_clock_mhz.value_or(INFINITY));
    }
    // A cluster whose cores are all offline answers nothing.
    if (clock.current_mhz || clock.max_mhz) state.clocks.push_back(clock);
  }
  if (!nodes.memory_clock.empty())
    state.clocks.push_back({"memory", files.number(nodes.memory_clock, 1e-6)});
}

}  // namespace headroom
