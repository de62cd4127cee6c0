#include "platform/peaks.h"

#include "core/text.h"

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

std::string plain_name(const std::string& name) {
  const std::string text = lower(trim(name));
  return text.starts_with("mode_") ? text.substr(5) : text;
}

}  // namespace

bool is_called(const PowerMode& mode, const std::string& name) {
  return plain_name(mode.name) == plain_name(name) || parse_integer(name) == mode.id;
}

const PowerMode& find_mode(const PlatformInfo& platform, const std::string& name) {
  std::vector<std::string> names;
  for (const PowerMode& mode : platform.modes) {
    if (is_called(mode, name)) return mode;
    names.push_back(fmt::format("{} {}", mode.id, mode.name));
  }
  throw InputError("{} has no power mode '{}'; it has {}", platform.name, name,
                   names.empty() ? "none that are known" : join(names));
}

PlatformInfo with_peaks(const PlatformDefinition& definition, const PowerMode* mode) {
  PlatformInfo info = definition.info;
  for (PowerMode& each : info.modes) {
    if (!each.sm_count) each.sm_count = info.sm_count;
    each.peak_tops = peaks_at(definition, each.sm_count, each.gpu_clock_mhz);
    if (!info.mode && each.gpu_clock_mhz == info.gpu_clock_mhz && each.sm_count == info.sm_count) {
      info.mode = each.name;
    }
  }
  if (mode != nullptr) {
    info.mode = mode->name;
    info.gpu_clock_mhz = mode->gpu_clock_mhz;
    if (mode->sm_count) info.sm_count = mode->sm_count;
  }
  info.peak_tops = peaks_at(definition, info.sm_count, info.gpu_clock_mhz);
  return info;
}

}  // namespace headroom
