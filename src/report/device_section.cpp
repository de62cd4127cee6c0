#include "report/sections.h"

namespace headroom {
namespace {

std::string clock_text(const ClockState& clock) {
  std::string text = format_quantity(clock.current_mhz, "MHz");
  if (clock.min_mhz && clock.max_mhz) {
    text += *clock.max_mhz > *clock.min_mhz
                ? fmt::format(", between {} and {}", format_number(clock.min_mhz),
                              format_number(clock.max_mhz))
                : ", pinned";
  }
  return text;
}

void add_software(const DeviceState& state, bool was_inspected, Facts& facts) {
  facts.add("Module", state.module);
  facts.add("JetPack", state.jetpack);
  facts.add("Driver", state.driver_version);
  if (state.driver_cuda || was_inspected)
    facts.add("The driver's CUDA", state.driver_cuda.value_or("no NVIDIA driver answers"));
  for (const Software& part : state.software) facts.add(part.name, part.version);
  std::map<std::string, Texts> plugins_by_state;
  for (const auto& [name, plugin_state] : state.plugins)
    plugins_by_state[plugin_state].push_back(name);
  for (const auto& [plugin_state, names] : plugins_by_state)
    facts.add("Plug-ins, " + plugin_state, join(names));
}

void add_clocks(const DeviceState& state, Facts& facts) {
  if (state.mode) {
    const bool is_fastest = state.fastest_mode && state.fastest_mode->id == state.mode->id;
    facts.add("Power mode", fmt::format("{} {}{}", state.mode->id, state.mode->name,
                                        is_fastest ? ", the fastest" : ""));
  }
  // A server has a clock for each of a hundred cores.
  int cpu_clocks = 0;
  for (const ClockState& clock : state.clocks) {
    if (!clock.name.starts_with("cpu") || ++cpu_clocks <= 7)
      facts.add("Clock of " + clock.name, clock_text(clock));
  }
  if (state.cores_online && state.cores_present) {
    facts.add("CPU cores online",
              fmt::format("{} of {}", *state.cores_online, *state.cores_present));
  }
}

}  // namespace

Section device_section(const Record& record) {
  Section section{
      "Device", {}, record.kind == "doctor" || (record.kind == "import" && !record.tegrastats)};
  if (!record.device_state) return section;
  const DeviceState& state = *record.device_state;
  Facts facts;
  add_software(state, record.kind != "import", facts);
  if (!state.mode && record.context && record.context->power_mode)
    facts.add("Power mode", record.context->power_mode);
  facts.add("Power modes", join(state.configured_modes));
  add_clocks(state, facts);
  if (state.temperature_c)
    facts.add("Temperature", fmt::format("{} ({})", format_quantity(state.temperature_c, "°C"),
                                         state.hottest_zone.value_or("")));
  facts.add("Input", or_blank(format_quantity(state.input_volts, "V")));
  int64_t events = 0;
  for (const auto& [name, count] : state.over_current_events) events += count;
  if (!state.over_current_events.empty()) facts.add("Over-current events", format_count(events));
  facts.add("Memory available", or_blank(format_megabytes(state.memory_available_mb)));
  facts.add("GPU memory in use", or_blank(format_megabytes(state.gpu_memory_used_mb)));
  if (state.gpu_process_count)
    facts.add("Processes on the GPU", format_count(*state.gpu_process_count));
  if (state.driver_cuda) facts.add("MPS", state.mps_running ? "running" : "not running");
  facts.add("Missing, or only for root", join(state.unreadable));
  section.add(facts);
  return section;
}

}  // namespace headroom
