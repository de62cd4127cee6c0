#include "hardware/platform/host.h"

#include <fmt/chrono.h>
#include <sched.h>
#include <sys/utsname.h>

#include <ranges>
#include <set>

#include "base/text.h"
#include "hardware/platform/peaks.h"

namespace headroom {
namespace {

// Its strings are separated by NULs. Containers often have only one of the two paths.
Text device_tree(const SystemFiles& files, const std::string& property) {
  Text text = files.text("/proc/device-tree/" + property);
  if (!text) text = files.text("/sys/firmware/devicetree/base/" + property);
  if (!text) return {};
  std::ranges::replace(*text, '\0', ' ');
  return one_line(*text);
}

std::string describe_machine(const PlatformDefinition* detected, const SystemFiles& files,
                             const std::optional<GpuInfo>& gpu) {
  if (detected != nullptr) return detected->info.name;
  if (is_tegra(files)) return "a Jetson that no platform file describes";
  return gpu ? "one with a GPU named " + gpu->name : "one with no NVIDIA GPU";
}

}  // namespace

// From "# R36 (release), REVISION: 4.3, GCID: ...".
std::string host_name(const SystemFiles& files) {
  return files.text("/proc/sys/kernel/hostname").value_or("");
}

Text l4t_version(const SystemFiles& files) {
  const auto parts = words(files.text("/etc/nv_tegra_release").value_or(""));
  if (parts.size() < 5 || !parts[1].starts_with('R') || parts[3] != "REVISION:") return {};
  return parts[1].substr(1) + "." + split(parts[4], ',')[0];
}

std::vector<int> usable_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

Text module_number(const SystemFiles& files) {
  // A board lists "carrier+module"; the module may have a suffix after its two numbers.
  for (const std::string& entry : words(device_tree(files, "compatible").value_or(""))) {
    if (const size_t plus = entry.find("+p"); plus != std::string::npos)
      return entry.substr(plus + 1, 10);
  }
  return {};
}

bool is_tegra(const SystemFiles& files) {
  return contains(device_tree(files, "compatible").value_or(""), "nvidia,tegra") ||
         files.text("/etc/nv_tegra_release");
}

Context describe_host(const SystemFiles& files) {
  Context context;
  context.headroom_version = HEADROOM_VERSION;
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  context.started_at = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", *gmtime_r(&now, &utc));
  context.os = field_of(files.text("/etc/os-release"), "PRETTY_NAME");
  if (context.os) std::erase(*context.os, '"');
  if (utsname system{}; uname(&system) == 0) {
    context.kernel = system.release;
    context.architecture = system.machine;
  }
  context.board = device_tree(files, "model");
  context.l4t_version = l4t_version(files);
  context.cpu = field_of(files.text("/proc/cpuinfo"), "model name");
  context.cpu_count = std::ssize(usable_cpus());
  context.cpu_governor = files.text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
  context.memory_mb = number_field(files.text("/proc/meminfo"), "MemTotal", kib_to_mb);
  context.power_mode = current_mode_name(files, read_nvpmodel_conf(files));
  return context;
}

int physical_core_count(const SystemFiles& files) {
  std::set<std::string> cores;
  for (const int cpu : usable_cpus()) {
    const auto path =
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu);
    cores.insert(files.text(path).value_or(path));
  }
  return std::max(1, static_cast<int>(cores.size()));
}

bool is_host(const PlatformDefinition& definition, const SystemFiles& files,
             const std::optional<GpuInfo>& gpu) {
  if (gpu && contains(definition.gpu_names, gpu->name)) return true;
  // By the module's number: makers of carrier boards rewrite `model` as they please.
  const std::string compatible = device_tree(files, "compatible").value_or("");
  return definition.super == contains(compatible, "-super") &&
         any_of(definition.modules, [&](auto& module) { return contains(compatible, module); });
}

const PlatformDefinition* detect_platform(const Catalog& catalog, const SystemFiles& files,
                                          const std::optional<GpuInfo>& gpu) {
  for (const PlatformDefinition& definition : std::views::reverse(catalog.all())) {
    if (is_host(definition, files, gpu)) return &definition;
  }
  return nullptr;
}

void adopt_modes(const NvpmodelConf& conf, PlatformInfo& info) {
  std::vector<PowerMode> modes;
  for (const ConfiguredMode& configured : conf.modes) {
    PowerMode& mode = modes.emplace_back(
        PowerMode{configured.id, configured.name, conf.default_id == configured.id});
    if (const auto* known = find_in(info.modes, mode.name, &PowerMode::name)) {
      mode.gpu_clock_mhz = known->gpu_clock_mhz;
      mode.sm_count = known->sm_count;
      mode.memory_clock_mhz = known->memory_clock_mhz;
      mode.cpu_cores = known->cpu_cores;
    }
    if (const auto* cap = find_value(configured.settings, "EMC MAX_FREQ");
        cap != nullptr && info.memory_clock_mhz) {
      // Files spell the top clock as 3199 or 3200 MHz, and no cap as -1 or 0.
      const double mhz = *cap / 1e6;
      mode.memory_clock_mhz =
          mhz > 0 && mhz < 0.99 * *info.memory_clock_mhz ? mhz : *info.memory_clock_mhz;
    }
    if (const auto* cap = find_value(configured.settings, "GPU MAX_FREQ");
        cap != nullptr && info.gpu_clock_mhz) {
      const double mhz = *cap > 0 ? std::min(*cap / 1e6, *info.gpu_clock_mhz) : *info.gpu_clock_mhz;
      // A cap may lie a little above the step that the GPU really takes, as Nano's 640 MHz does.
      const bool is_known_step = mode.gpu_clock_mhz <= mhz && mode.gpu_clock_mhz > 0.95 * mhz;
      if (!is_known_step) mode.gpu_clock_mhz = mhz;
    }
    if (!mode.gpu_clock_mhz && mode.name.starts_with("MAXN"))
      mode.gpu_clock_mhz = info.gpu_clock_mhz;
  }
  if (!modes.empty()) info.modes = modes;
}

PlatformInfo host_platform(PlatformDefinition definition, const SystemFiles& files,
                           const std::optional<GpuInfo>& gpu) {
  PlatformInfo& info = definition.info;
  adopt_modes(read_nvpmodel_conf(files), info);
  std::optional<PowerMode> current;
  if (const Count id = current_mode_id(files)) {
    const auto* found = find_in(info.modes, *id, &PowerMode::id);
    current = found != nullptr ? *found : PowerMode{*id, fmt::format("mode {}", *id)};
  }
  // Modes switch SMs off, and so does MIG: CUDA's count is the one that holds.
  if (gpu) (current ? current->sm_count : info.sm_count) = gpu->sm_count;
  return with_peaks(definition, current ? &*current : nullptr);
}

bool could_be_host(const PlatformDefinition& definition, const SystemFiles& files,
                   const std::optional<GpuInfo>& gpu) {
  if (!definition.modules.empty() || !definition.gpu_names.empty())
    return is_host(definition, files, gpu);
  const Text& capability = definition.info.compute_capability;
  return !capability || (gpu && gpu->compute_capability == capability);
}

std::optional<PlatformInfo> confirm_platform(const Parameters& wanted, const Catalog& catalog,
                                             const SystemFiles& files,
                                             const std::optional<GpuInfo>& gpu) {
  const PlatformDefinition* host = detect_platform(catalog, files, gpu);
  if (const Text name = wanted.find<std::string>("name")) {
    const PlatformDefinition& named = catalog.named(*name);
    if (!could_be_host(named, files, gpu)) {
      throw MachineError(
          "the platform is {}, but this machine is {}. Run Headroom on that device, or add "
          "`--platform host` to measure this one",
          *name, describe_machine(host, files, gpu));
    }
    host = &named;
  }
  std::optional<PlatformInfo> platform;
  if (host != nullptr) platform = host_platform(*host, files, gpu);

  if (const Text name = wanted.find<std::string>("mode")) {
    if (!platform)
      throw MachineError("the power mode {} is asked for, but this machine is no known Jetson",
                         *name);
    const PowerMode& mode = find_mode(*platform, *name);
    if (current_mode_id(files) != mode.id) {
      throw MachineError("the power mode is {}, not {}. Set it with `sudo nvpmodel -m {}`",
                         current_mode_id(files) ? platform->mode.value() : "unknown", mode.name,
                         mode.id);
    }
  }
  return platform;
}

}  // namespace headroom
