#include "hardware/platform/peaks.h"

#include <cmath>

#include "base/text.h"

namespace headroom {
namespace {

std::optional<Peaks> peaks_at(const PlatformDefinition& definition, Count sm_count,
                              Number clock_mhz) {
  if (!sm_count || !clock_mhz || definition.ops_per_sm_clock.empty()) return {};
  Peaks peaks;
  for (const auto& [precision, operations] : definition.ops_per_sm_clock) {
    const double limit =
        precision == "fp32" ? *clock_mhz : definition.info.tensor_clock_mhz.value_or(*clock_mhz);
    peaks[precision] =
        static_cast<double>(*sm_count) * std::min(*clock_mhz, limit) * operations / 1e6;
  }
  return peaks;
}

// A mode that names no memory clock leaves the memory uncapped.
void set_bandwidth(const PlatformInfo& fastest, PowerMode& mode) {
  mode.bandwidth_gb_per_s = fastest.bandwidth_gb_per_s;
  if (!mode.memory_clock_mhz) mode.memory_clock_mhz = fastest.memory_clock_mhz;
  if (fastest.bandwidth_gb_per_s && mode.memory_clock_mhz < fastest.memory_clock_mhz) {
    const double share = *mode.memory_clock_mhz / *fastest.memory_clock_mhz;
    mode.bandwidth_gb_per_s = std::round(10 * share * *fastest.bandwidth_gb_per_s) / 10;
  }
}

std::string plain_name(const std::string& name) {
  const std::string text = lower(trim(name));
  return text.starts_with("mode_") ? text.substr(5) : text;
}

}  // namespace

bool is_called(const PowerMode& mode, const std::string& name) {
  return plain_name(mode.name) == plain_name(name) || parse_integer(name) == mode.id;
}

const PowerMode& find_mode(const PlatformInfo& platform, const std::string& name) {
  Texts names;
  for (const PowerMode& mode : platform.modes) {
    if (is_called(mode, name)) return mode;
    names.push_back(fmt::format("{} {}", mode.id, mode.name));
  }
  throw InputError("{} has no power mode '{}'; it has {}", platform.name, name,
                   names.empty() ? "none that are known" : join(names));
}

PlatformInfo with_peaks(const PlatformDefinition& definition, const PowerMode* mode) {
  PlatformInfo info = definition.info;
  const PowerMode* fastest = nullptr;
  for (PowerMode& each : info.modes) {
    if (!each.sm_count) each.sm_count = info.sm_count;
    each.peak_tops = peaks_at(definition, each.sm_count, each.gpu_clock_mhz);
    set_bandwidth(definition.info, each);
    const bool is_uncapped = each.gpu_clock_mhz == info.gpu_clock_mhz &&
                             each.sm_count == info.sm_count &&
                             each.bandwidth_gb_per_s == info.bandwidth_gb_per_s;
    if (is_uncapped && (fastest == nullptr || each.cpu_cores > fastest->cpu_cores)) fastest = &each;
  }
  if (fastest != nullptr) info.mode = fastest->name;
  if (mode != nullptr) {
    PowerMode chosen = *mode;
    set_bandwidth(definition.info, chosen);
    info.mode = chosen.name;
    info.gpu_clock_mhz = chosen.gpu_clock_mhz;
    if (chosen.sm_count) info.sm_count = chosen.sm_count;
    info.memory_clock_mhz = chosen.memory_clock_mhz;
    info.bandwidth_gb_per_s = chosen.bandwidth_gb_per_s;
  }
  info.peak_tops = peaks_at(definition, info.sm_count, info.gpu_clock_mhz);
  return info;
}

}  // namespace headroom
