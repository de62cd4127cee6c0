#include <algorithm>

#include "analysis/logs/merge.h"
#include "base/text.h"
#include "hardware/doctor/inspect.h"
#include "hardware/platform/host.h"
#include "hardware/platform/peaks.h"

namespace headroom {
namespace {

using Definitions = std::vector<const PlatformDefinition*>;

// From "NVIDIA Jetson AGX Orin Developer Kit" or "jetson-nano". Orin Nano and Orin NX share a
// carrier board, which is what the text names, so it does not tell them apart.
bool is_named(const PlatformDefinition& definition, const std::string& board) {
  const std::string name = definition.info.name;
  const std::string text = lower(board);
  for (const char* chip : {"thor", "orin", "xavier", "tx2", "nano"}) {
    if (!contains(text, chip)) continue;
    if (chip == std::string_view("nano")) return name == "jetson_nano";
    return contains(name, chip) &&
           (contains(name, "thor") || contains(name, "agx") == contains(text, "agx"));
  }
  return true;
}

Definitions candidates(const Catalog& catalog, const Record& record) {
  const Context context = record.context.value_or(Context());
  const auto& mode = record.device_state ? record.device_state->mode : std::nullopt;
  Definitions found;
  for (const PlatformDefinition& definition : catalog.all()) {
    if (context.gpu && contains(definition.gpu_names, context.gpu->name)) return {&definition};
    const bool has_mode = any_of(definition.info.modes, [&](const PowerMode& known) {
      return known.name == context.power_mode && (!mode || mode->id == known.id);
    });
    if (has_mode && is_named(definition, context.board.value_or(""))) found.push_back(&definition);
  }
  return found;
}

std::vector<ModeLimits> modes_of(const PlatformDefinition& definition) {
  return mode_limits({}, with_peaks(definition), {});
}

// What holds whichever of the boards it is: a mode's name, and its lowest clock.
std::optional<ModeLimits> common(const std::vector<ModeLimits>& modes) {
  if (modes.empty()) return {};
  ModeLimits all = modes[0];
  for (const ModeLimits& mode : modes) {
    if (mode.name != all.name) return {};
    all.gpu_clock_mhz = std::min(all.gpu_clock_mhz, mode.gpu_clock_mhz);
    if (mode.sm_count != all.sm_count) all.sm_count.reset();
  }
  return all;
}

void guess_modes(const Definitions& boards, const std::string& name, DeviceState& state) {
  std::vector<ModeLimits> current;
  std::vector<ModeLimits> fastest;
  for (const PlatformDefinition* board : boards) {
    const std::vector<ModeLimits> modes = modes_of(*board);
    const auto* found = find_in(modes, name, &ModeLimits::name);
    if (found == nullptr) continue;
    current.push_back(*found);
    fastest.push_back(*fastest_of(modes));
  }
  if (current.empty()) return;
  state.mode = common(current);
  state.fastest_mode = common(fastest);
  if (state.fastest_mode && state.fastest_mode->name == name) {
    state.fastest_mode = state.mode;
  } else if (state.fastest_mode) {
    // The share of the peak would be a guess.
    if (boards.size() > 1) state.fastest_mode->gpu_clock_mhz.reset();
    if (!state.mode->sm_count || !state.fastest_mode->sm_count)
      state.mode->sm_count = state.fastest_mode->sm_count = std::nullopt;
  }
}

void set_modes(const std::vector<ModeLimits>& modes, const Text& name, DeviceState& state) {
  const auto* found = find_where(modes, [&](const ModeLimits& mode) { return mode.name == name; });
  if (found != nullptr) state.mode = *found;
  state.fastest_mode = fastest_of(modes);
}

// tegrastats names no mode, but shows how many cores are online and how high the GPU's clock goes.
// It returns none unless those rule the fastest mode out.
std::optional<PowerMode> mode_shown_by(const Record& record, const PlatformDefinition& definition) {
  const PlatformInfo fastest = with_peaks(definition);
  if (!record.tegrastats || !record.device_state || !fastest.mode) return {};
  const DeviceState& state = *record.device_state;
  const Count all_cores = find_mode(fastest, *fastest.mode).cpu_cores;
  if (!all_cores || !state.cores_online || state.cores_present < all_cores) return {};
  const double top_mhz = record.tegrastats->max_gpu_clock_mhz.value_or(0);
  std::vector<PowerMode> modes = fastest.modes;
  std::erase_if(modes, [&](const PowerMode& mode) {
    return mode.cpu_cores != state.cores_online ||
           mode.gpu_clock_mhz.value_or(INFINITY) < 0.98 * top_mhz;
  });
  const auto is_below_cap = [&](const PowerMode& mode) {
    return !(mode.gpu_clock_mhz <= 1.02 * top_mhz && mode.gpu_clock_mhz);
  };
  if (record.tegrastats->max_gpu_load_percent >= 95.0 && !all_of(modes, is_below_cap))
    std::erase_if(modes, is_below_cap);
  if (contains(modes, *fastest.mode, &PowerMode::name)) return {};
  if (modes.size() == 1) return modes[0];
  if (modes.empty() && state.cores_online == all_cores) return {};
  return PowerMode{.name = fmt::format("a mode with {} CPU cores", *state.cores_online)};
}

// trtexec prints how many SMs are switched on. Where several modes have so many, the board's
// default is likeliest.
std::optional<PowerMode> mode_with_fewer_sms(const Record& record, const PlatformInfo& platform) {
  const int64_t count = record.context && record.context->gpu ? record.context->gpu->sm_count : 0;
  if (count >= platform.sm_count) return {};
  const auto modes =
      filtered(platform.modes, [&](const PowerMode& mode) { return mode.sm_count == count; });
  const PowerMode* usual = find_in(modes, true, &PowerMode::is_default);
  if (modes.empty()) return {};
  return usual != nullptr ? *usual : modes.back();
}

void set_platform(const PlatformDefinition& definition, const ImportOptions& options,
                  Record& record) {
  const auto& modes = definition.info.modes;
  const Text logged = record.context ? record.context->power_mode : Text();
  const auto* found = find_where(modes, [&](const PowerMode& mode) { return mode.name == logged; });
  std::optional<PowerMode> mode = mode_shown_by(record, definition);
  if (!mode) mode = mode_with_fewer_sms(record, definition.info);
  // The peaks of a mode that the platform does not list are unknown.
  if (logged) mode = found != nullptr ? *found : PowerMode{.name = *logged};
  if (options.mode) mode = find_mode(definition.info, *options.mode);
  record.platform = with_peaks(definition, mode ? &*mode : nullptr);
}

}  // namespace

void identify_board(const Catalog& catalog, const ImportOptions& options,
                    const std::optional<NvpmodelConf>& conf, Record& record) {
  const bool is_stored = record.kind != "import";
  const Text name = options.platform || !record.platform ? options.platform : record.platform->name;
  if (is_stored && !options.platform && !options.mode) return;
  const Definitions boards =
      name ? Definitions{&catalog.named(*name)} : candidates(catalog, record);
  if (boards.size() == 1) {
    PlatformDefinition definition = *boards[0];
    if (conf) adopt_modes(*conf, definition.info);
    set_platform(definition, options, record);
  } else if (options.mode) {
    throw InputError("--mode needs --platform, since the logs do not name the board");
  }
  if (is_stored || (!record.device_state && !conf)) return;

  DeviceState& state = record.device_state
                           ? *record.device_state
                           : record.device_state.emplace(DeviceState{.is_jetson = true});
  const Text mode = record.context ? record.context->power_mode : Text();
  if (conf) {
    set_modes(mode_limits(*conf, record.platform, state.cores_present), mode, state);
    for (const ConfiguredMode& configured : conf->modes)
      state.configured_modes.push_back(fmt::format("{} {}", configured.id, configured.name));
  } else if (mode) {
    guess_modes(boards, *mode, state);
  }
  // tegrastats shows the clocks that occurred, and only jetson_clocks their limits.
  const bool has_limits = any_of(record.imported->files, [](const LogFile& file) {
    return contains(file.formats, "jetson_clocks");
  });
  for (ClockState& clock : state.clocks) {
    if (has_limits && state.mode && clock.name == "gpu") clock.mode_mhz = state.mode->gpu_clock_mhz;
  }
}

}  // namespace headroom
