// `jetson_clocks --show`, `nvpmodel -q` and nvpmodel.conf.

#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "base/text.h"

namespace headroom {
namespace {

// CPUs' clocks are in kHz, and the others' in Hz.
ClockState read_clock(std::string name, const std::string& text, double per_mhz) {
  const auto mhz = [&](const char* key) {
    std::string_view rest = after(text, key).value_or("");
    return static_cast<double>(need_count(take_word(rest))) / per_mhz;
  };
  ClockState clock{std::move(name), mhz("CurrentFreq="), mhz("MinFreq="), mhz("MaxFreq=")};
  if (clock.min_mhz > clock.max_mhz) throw BadRow("its lowest clock is above its highest");
  return clock;
}

void read_core(const std::string& name, const std::string& text, DeviceState& state) {
  ClockState clock = read_clock(name, text, 1e3);
  state.cores_present = state.cores_present.value_or(0) + 1;
  // One that is offline keeps a wide range however the others are pinned.
  if (contains(text, "Online=0")) return;
  state.cores_online = state.cores_online.value_or(0) + 1;
  if (contains(text, "Governor=performance")) clock.min_mhz = clock.max_mhz;
  const auto same_range = [&](const ClockState& other) {
    return other.min_mhz == clock.min_mhz && other.max_mhz == clock.max_mhz;
  };
  if (state.clocks.size() < 64 && none_of(state.clocks, same_range)) state.clocks.push_back(clock);
}

void read_clock_line(const Line& line, bool may_be_cut, DeviceState& state) {
  const std::string name = line.text.substr(0, line.text.find_first_of(": \t"));
  if (name.starts_with("cpu")) {
    read_core(name, line.text, state);
  } else if (name == "GPU" || name == "gpu-gpc-0") {
    ClockState clock = read_clock("gpu", line.text, 1e6);
    if (may_be_cut && clock.current_mhz < clock.min_mhz) clock.current_mhz.reset();
    state.clocks.insert(state.clocks.begin(), clock);
  } else if (name == "EMC") {
    // It is pinned by an override, which leaves its range as it was.
    ClockState clock = read_clock("memory", line.text, 1e6);
    if (!contains(line.text, "FreqOverride=0")) clock.min_mhz = clock.max_mhz;
    if (!contains(line.text, "FreqOverride=")) clock.min_mhz = clock.max_mhz = std::nullopt;
    state.clocks.push_back(clock);
  }
}

}  // namespace

void read_jetson_clocks(Log& log) {
  Record* record = nullptr;
  const auto begin = [&] {
    record = &log.begin("jetson_clocks").record;
    record->device_state = DeviceState{.is_jetson = true};
    record->context.emplace();
  };
  for (Line& line : log.lines) {
    if (line.taken) continue;
    if (line.text.starts_with("SOC family:")) {
      begin();
      if (const auto machine = after(line.text, "Machine:"))
        record->context->board = squeezed(*machine);
    } else if (contains(line.text, "MinFreq=")) {
      if (record == nullptr ||
          (line.text.starts_with("cpu0:") && record->device_state->cores_present))
        begin();
      log.attempt(line,
                  [&] { read_clock_line(line, log.may_be_cut(line), *record->device_state); });
    } else if (const Number clusters = figure_after(line.text, "Active GPU TPCs:");
               record != nullptr && clusters && *clusters < 1000) {
      // Two SMs each.
      record->context->gpu =
          GpuInfo{.name = "Jetson", .sm_count = 2 * std::llround(*clusters), .integrated = true};
    }
  }
}

void read_nvpmodel(Log& log) {
  std::string conf;
  for (size_t i = 0; i < log.lines.size(); ++i) {
    const std::string& text = log.lines[i].text;
    if (text.starts_with('<') && contains(text, "POWER_MODEL") && conf.empty()) conf = "\n";
    if (!conf.empty()) conf += text + '\n';
    const auto name = after(text, "NV Power Mode:");
    if (!name) continue;
    if (name->empty()) {
      log.complain(log.lines[i], "it names no mode");
      continue;
    }
    // jetson_clocks ends with the same line. Only nvpmodel adds the number, which a forum may join
    // to it.
    const Cells parts = words(*name);
    const std::string next = i + 1 < log.lines.size() ? log.lines[i + 1].text : "";
    Count id = parse_integer(parts.size() > 1 ? parts[1] : next);
    if (id < 0 || id > 1000) id.reset();
    Record& record = log.begin(id || log.parts.empty() || log.parts.back().format != "jetson_clocks"
                                   ? "nvpmodel -q"
                                   : "jetson_clocks")
                         .record;
    record.context = Context{.power_mode = parts.at(0)};
    record.device_state = DeviceState{.is_jetson = true};
    if (id) record.device_state->mode = ModeLimits{*id, parts[0]};
  }
  if (NvpmodelConf modes = parse_nvpmodel_conf(conf); !modes.modes.empty())
    log.begin("nvpmodel.conf").modes = std::move(modes);
}

}  // namespace headroom
