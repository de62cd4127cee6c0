#include "hardware/doctor/inspect.h"

#include "base/text.h"
#include "hardware/platform/host.h"
#include "hardware/telemetry/tegra_nodes.h"

namespace headroom {
namespace {

void inspect_heat(const SystemFiles& files, const TegraNodes& nodes, DeviceState& state) {
  for (const ThermalZone& zone : nodes.zones) {
    if (const Number celsius = zone.celsius(files); celsius > state.temperature_c) {
      state.temperature_c = celsius;
      state.hottest_zone = zone.name;
    }
  }
  // Fans and alerts are cooling devices too, but cost no speed.
  for (const fs::path& device : files.glob("/sys/class/thermal/cooling_device*")) {
    const std::string type = files.text(device / "type").value_or("");
    const bool slows =
        contains(type, "freq") || contains(type, "balanced") || contains(type, "heavy");
    if (slows && files.number(device / "cur_state") > 0.0) state.thermal_limiters.push_back(type);
  }
}

void inspect_supply(const SystemFiles& files, const TegraNodes& nodes, DeviceState& state) {
  for (const fs::path& counter : files.glob("/sys/class/hwmon/hwmon*/oc?_event_cnt")) {
    if (const Count events = parse_integer(files.text(counter).value_or(""))) {
      state.over_current_events[counter.filename().string().substr(0, 3)] = *events;
    }
  }
  if (nodes.total_rails.size() == 1 && !nodes.total_rails[0].millivolts.empty()) {
    state.input_volts = files.number(nodes.total_rails[0].millivolts, 1e-3);
  }
}

void inspect_users(const SystemFiles& files, DeviceState& state) {
  // Only the name that matters is recorded, so that a snapshot lists no other process.
  const SystemFiles unrecorded = files.unrecorded();
  for (const fs::path& process : unrecorded.glob("/proc/[0-9]*")) {
    if (unrecorded.text(process / "comm").value_or("").starts_with("nvidia-cuda-mps")) {
      state.mps_running = files.text(process / "comm").has_value();
    }
  }
  // Lines of CLIENT PROCESS PID SIZE, for each holder of a Jetson's GPU memory.
  const Text clients = files.text("/sys/kernel/debug/nvmap/iovmm/clients");
  for (const std::string& line : split(clients.value_or(""), '\n')) {
    if (const auto fields = words(line);
        fields.size() == 4 && parse_integer(fields[2]) && fields[3] != "0K") {
      state.gpu_processes.push_back(fmt::format("{} ({})", fields[1], fields[2]));
    }
  }
  if (clients) state.gpu_process_count = std::ssize(state.gpu_processes);
}

void list_unreadable(const SystemFiles& files, const TegraNodes& nodes, DeviceState& state) {
  const auto has_clock = [&](std::string_view name) {
    return any_of(state.clocks, [&](const ClockState& clock) {
      return clock.name.starts_with(name) && clock.max_mhz;
    });
  };
  for (const auto& [name, known] :
       {std::pair("the power mode", state.mode.has_value()),
        {"the GPU's clock", has_clock("gpu")},
        {"the CPU's clock", has_clock("cpu")},
        {"the memory's clock", !nodes.memory_clock.empty()},
        {"temperatures", state.temperature_c.has_value()},
        {"power", !nodes.total_rails.empty() && nodes.total_rails[0].watts(files)},
        {"over-current counters", !state.over_current_events.empty()},
        {"other users of the GPU", state.gpu_process_count.has_value()}}) {
    if (!known) state.unreadable.emplace_back(name);
  }
}

void inspect_memory(const SystemFiles& files, DeviceState& state) {
  const Text summary = files.text("/proc/meminfo");
  state.memory_available_mb = number_field(summary, "MemAvailable", kib_to_mb);
  if (!state.is_jetson) return;
  state.cma_total_mb = number_field(summary, "CmaTotal", kib_to_mb);
  state.cma_free_mb = number_field(summary, "CmaFree", kib_to_mb);
  // After a zone's name, each count is of free blocks twice as large as the last, from one page on.
  constexpr size_t first_count = 4;
  constexpr double page_kib = 4;
  for (const std::string& zone : split(files.text("/proc/buddyinfo").value_or(""), '\n')) {
    const Texts cells = words(zone);
    for (size_t i = first_count; i < std::min<size_t>(cells.size(), 24); ++i) {
      const double size_mb = std::ldexp(page_kib * kib_to_mb, static_cast<int>(i - first_count));
      if (parse_integer(cells[i]) > 0)
        state.largest_free_block_mb = std::max(state.largest_free_block_mb, Number(size_mb));
    }
  }
}

}  // namespace

DeviceState inspect(const SystemFiles& files, const Catalog& catalog,
                    const std::optional<PlatformInfo>& platform,
                    const std::optional<GpuInfo>& gpu) {
  DeviceState state{.is_jetson = is_tegra(files)};
  const TegraNodes nodes = find_tegra_nodes(files);
  inspect_software(files, gpu, state);
  if (state.is_jetson) inspect_modes(files, catalog, platform, state);
  inspect_clocks(files, state);
  inspect_heat(files, nodes, state);
  inspect_supply(files, nodes, state);
  inspect_users(files, state);
  inspect_memory(files, state);
  if (state.is_jetson) list_unreadable(files, nodes, state);
  return state;
}

void add_gpu_reading(const TelemetrySample& reading, DeviceState& state) {
  state.gpu_memory_used_mb = reading.gpu_memory_mb;
  if (reading.gpu_process_count) {
    state.gpu_process_count = reading.gpu_process_count;
    std::erase(state.unreadable, "other users of the GPU");
  }
  if (state.is_jetson) return;
  if (reading.gpu_clock_mhz) state.clocks.push_back({"gpu", reading.gpu_clock_mhz});
  if (reading.memory_clock_mhz) state.clocks.push_back({"memory", reading.memory_clock_mhz});
  if (reading.temperature_c) {
    state.temperature_c = reading.temperature_c;
    state.hottest_zone = "GPU";
  }
  for (const std::string& reason : reading.throttle_reasons.value_or(Texts())) {
    if (contains(reason, "temperature")) state.thermal_limiters.push_back(reason);
  }
}

}  // namespace headroom
