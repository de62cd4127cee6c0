// What `doctor` finds in a device's state.
#include "analysis/explain/rules.h"

namespace headroom {
namespace {

std::string mhz(Number value) { return format_quantity(value, "MHz"); }

std::string mode_text(const ModeLimits& mode) {
  std::string text =
      fmt::format("{} runs the GPU at {}", mode.name,
                  mode.gpu_clock_mhz ? "up to " + mhz(mode.gpu_clock_mhz) : "an unknown clock");
  if (mode.sm_count) text += fmt::format(" on {} SMs", *mode.sm_count);
  if (mode.memory_clock_mhz) text += " and the memory at " + mhz(mode.memory_clock_mhz);
  return mode.cpu_cores ? text + fmt::format(", with {} CPU cores", *mode.cpu_cores) : text;
}

std::string set_mode(const ModeLimits& mode) {
  return fmt::format("sudo nvpmodel -m {} && sudo jetson_clocks", mode.id);
}

MaybeFinding foreign_mode_file(const DeviceState& state) {
  if (!state.foreign_mode_file) return {};
  return Finding{"foreign-mode-file", severity::warning,
                 "/etc/nvpmodel.conf is another module's, so its power modes do not fit this one.",
                 *state.foreign_mode_file,
                 "Link /etc/nvpmodel.conf to this module's file in /etc/nvpmodel/, remove "
                 "/var/lib/nvpmodel/status, and reboot."};
}

// tegrastats does not name the mode, but the fastest one has every core online.
MaybeFinding mode_switches_cores_off(const Record& record) {
  const auto& state = record.device_state;
  if (!record.tegrastats || !state || state->mode || !state->cores_online ||
      state->cores_online >= state->cores_present || (record.context && record.context->power_mode))
    return {};
  std::string evidence =
      fmt::format("{} of {} CPU cores are online.", *state->cores_online, *state->cores_present);
  if (const auto& platform = record.platform) {
    Texts fitting;
    Count most;
    for (const PowerMode& mode : platform->modes) {
      most = std::max(most, mode.cpu_cores);
      if (mode.cpu_cores == state->cores_online) fitting.push_back(mode.name);
    }
    // A list with fewer cores than the platform has is not one that its modes can explain.
    if (most && (state->cores_online >= most || state->cores_present < most)) return {};
    if (!fitting.empty()) evidence += fmt::format(" That fits {}.", join(fitting, " or "));
  }
  return Finding{"power-mode-limited", severity::warning,
                 "The board is likely not in its fastest power mode.", evidence,
                 "`headroom doctor` on the board names the mode, and the command for the fastest."};
}

MaybeFinding power_mode_limited(const DeviceState& state) {
  if (!state.mode || !state.fastest_mode || state.mode->id == state.fastest_mode->id) return {};
  if (state.foreign_mode_file) return {};
  const ModeLimits& now = *state.mode;
  const ModeLimits& best = *state.fastest_mode;
  Number share;
  if (now.gpu_clock_mhz && best.gpu_clock_mhz) {
    share = *now.gpu_clock_mhz * static_cast<double>(now.sm_count.value_or(1)) /
            (*best.gpu_clock_mhz * static_cast<double>(best.sm_count.value_or(1)));
  }
  const bool gpu_is_whole = share >= 0.98;
  std::string message = fmt::format("The power mode is {}, not the fastest.", now.name);
  if (share && !gpu_is_whole)
    message = fmt::format("The power mode {} leaves the GPU {:.0f}% of its peak.", now.name,
                          100 * *share);
  const bool caps_memory = now.memory_clock_mhz && best.memory_clock_mhz > now.memory_clock_mhz;
  if (caps_memory) {
    const double bandwidth = *now.memory_clock_mhz / *best.memory_clock_mhz;
    message += fmt::format(" The memory has {:.0f}% of its bandwidth.", 100 * bandwidth);
    share = std::min(share.value_or(1), bandwidth);
  }
  return Finding{"power-mode-limited",
                 gpu_is_whole && !caps_memory ? severity::info : severity::warning,
                 message,
                 fmt::format("{}; {}.", mode_text(now), mode_text(best)),
                 fmt::format("If the power supply allows: {}{}", set_mode(best),
                             now.sm_count != best.sm_count
                                 ? " (it will ask for a reboot; run jetson_clocks after it)"
                                 : ""),
                 share ? std::max(0.0, 1 - *share) : Number()};
}

MaybeFinding clocks_not_pinned(const DeviceState& state) {
  Texts loose;
  Number widest;
  for (const ClockState& clock : state.clocks) {
    if (!(clock.min_mhz > 0.0 && clock.max_mhz > 1.01 * *clock.min_mhz)) continue;
    if (loose.size() < 4)
      loose.push_back(
          fmt::format("{} from {} to {}", clock.name, mhz(clock.min_mhz), mhz(clock.max_mhz)));
    // The memory's lowest step is for a board at rest, and any client that works raises it.
    if (clock.name != "memory") widest = std::max(widest, Number(*clock.max_mhz / *clock.min_mhz));
  }
  if (loose.empty() && state.clocks_pinned == false) {
    return Finding{"clocks-not-pinned", severity::warning,
                   "The clocks follow the load, so work after a pause can take longer.",
                   "jetson_clocks is off.",
                   "Pin them, after every boot and change of mode: sudo jetson_clocks"};
  }
  if (loose.empty()) return {};
  // A desktop's CPU raises its clock within a millisecond or so.
  return Finding{
      "clocks-not-pinned", state.is_jetson ? severity::warning : severity::info,
      widest ? fmt::format("The clocks follow the load, so work after a pause can take up to "
                           "{:.1f} times as long.",
                           *widest)
             : "The memory's clock follows the load, so work after a pause can take longer.",
      fmt::format("The governors range: {}.", join(loose)),
      state.is_jetson ? "Pin them, after every boot and change of mode: sudo jetson_clocks"
                      : "Pin them: sudo cpupower frequency-set -g performance"};
}

// The page cache leaves few large blocks on any board that has run for a while. That matters only
// once an allocation has failed, or the pool for contiguous memory is used up too.
MaybeFinding fragmented_memory(const Record& record) {
  const auto& state = record.device_state;
  if (!state || !(state->memory_available_mb > 1000.0) || !state->largest_free_block_mb ||
      *state->largest_free_block_mb > 3)
    return {};
  const bool has_failed =
      record.imported && contains(record.imported->messages, "nvmap-allocation", &LogMessage::id);
  const bool lacks_pool = state->cma_free_mb && state->cma_total_mb > 20 * *state->cma_free_mb;
  if (!has_failed && !lacks_pool) return {};
  return Finding{
      "fragmented-memory",
      severity::warning,
      has_failed
          ? "NvMap could not allocate though memory is free, since that memory is in small pieces."
          : "The free memory is in small pieces, so the GPU's allocations may fail.",
      fmt::format(
          "{} is available, and the largest free block has {}.{}",
          format_megabytes(state->memory_available_mb),
          format_megabytes(state->largest_free_block_mb),
          lacks_pool ? fmt::format(" CmaFree is {}.", format_megabytes(state->cma_free_mb)) : ""),
      "Run `sudo sh -c 'sync; echo 3 > /proc/sys/vm/drop_caches; echo 1 > "
      "/proc/sys/vm/compact_memory'`, or reboot.",
      has_failed ? 1 : Number()};
}

MaybeFinding clock_below_mode(const DeviceState& state) {
  if (state.foreign_mode_file) return {};
  for (const ClockState& clock : state.clocks) {
    // CPU caps are rounded down to steps that may be a tenth apart.
    const double allowed = clock.name == "gpu" ? 0.97 : 0.88;
    if (!state.mode || !clock.mode_mhz || !clock.max_mhz) continue;
    const bool held_down =
        clock.hardware_mhz && clock.min_mhz && *clock.hardware_mhz < 0.8 * *clock.min_mhz;
    if (!held_down && *clock.max_mhz >= allowed * *clock.mode_mhz) continue;
    const double reached = held_down ? *clock.hardware_mhz : *clock.max_mhz;
    Finding finding{"clock-below-mode",
                    severity::warning,
                    fmt::format("The {} clock reaches only {:.0f}% of what the mode {} promises.",
                                clock.name, 100 * reached / *clock.mode_mhz, state.mode->name),
                    fmt::format("It is limited to {}, and the mode allows {}.", mhz(reached),
                                mhz(clock.mode_mhz)),
                    "Apply the mode again: " + set_mode(*state.mode),
                    1 - reached / *clock.mode_mhz};
    if (held_down) {
      finding.evidence = fmt::format("The kernel asks for {}, and the hardware runs at {}.",
                                     mhz(clock.current_mhz), mhz(reached));
      finding.advice =
          "The hardware is throttling, as it does after an over-current event. Check the power "
          "supply, then: sudo poweroff";
    } else if (clock.highest_step_mhz && *clock.highest_step_mhz < allowed * *clock.mode_mhz) {
      finding.evidence +=
          fmt::format(" Its table of clocks ends at {}.", mhz(clock.highest_step_mhz));
      finding.advice =
          "No setting mends this: likely the firmware lacks those clocks. Flash the board with the "
          "configuration for this mode.";
    }
    return finding;
  }
  return {};
}

MaybeFinding cores_offline(const DeviceState& state) {
  const Count expected = state.mode ? state.mode->cpu_cores : Count();
  if (!expected || !state.cores_online || *state.cores_online >= *expected) return {};
  if (state.foreign_mode_file) return {};
  return Finding{"cores-offline", severity::warning,
                 fmt::format("{} CPU core(s) that the mode provides are offline.",
                             *expected - *state.cores_online),
                 fmt::format("{} are online, and {} has {}.", *state.cores_online, state.mode->name,
                             *expected),
                 "Apply the mode again: " + set_mode(*state.mode)};
}

MaybeFinding over_current(const DeviceState& state) {
  Texts counts;
  for (const auto& [name, events] : state.over_current_events) {
    if (events > 0) counts.push_back(fmt::format("{} {}", name, format_count(events)));
  }
  if (counts.empty()) return {};
  return Finding{
      "over-current", severity::warning,
      "The board has hit its current limit, and cuts its clocks each time without reporting it.",
      fmt::format("Events since boot: {}.", join(counts)),
      "Use a stronger supply, or a mode with a power budget. `headroom probe sustained` measures "
      "the cost."};
}

MaybeFinding under_voltage(const DeviceState& state) {
  // Only a 5 V input: the others have a wide range.
  if (!(state.input_volts > 3.0 && state.input_volts < 4.75)) return {};
  return Finding{
      "under-voltage", severity::warning,
      "The supply's voltage is too low, which the board reports as over-current.",
      fmt::format("The input is at {:.2f} V, and must be 4.75 V or more.", *state.input_volts),
      "Use a shorter, thicker cable or a better supply."};
}

MaybeFinding thermal_throttling(const DeviceState& state) {
  constexpr double usual_limit_c = 97;
  const bool certain = !state.thermal_limiters.empty();
  if (!certain && !(state.is_jetson && state.temperature_c >= usual_limit_c)) return {};
  std::string evidence =
      fmt::format("{} is at {}.", state.hottest_zone.value_or("The hottest zone"),
                  format_quantity(state.temperature_c, "°C"));
  if (certain) evidence += fmt::format(" Limiting now: {}.", join(state.thermal_limiters));
  for (const ClockState& clock : state.clocks) {
    if (clock.max_mhz && clock.mode_mhz > 1.03 * *clock.max_mhz) {
      evidence += fmt::format(" The {} clock is down by {:.0f}%.", clock.name,
                              100 * (1 - *clock.max_mhz / *clock.mode_mhz));
    }
  }
  return Finding{
      "thermal-throttling", severity::warning,
      certain ? "Heat is holding the clocks down." : "Heat is likely holding the clocks down.",
      evidence,
      state.is_jetson
          ? "Check the heat sink, and run the fan at full speed: sudo jetson_clocks --fan"
          : "Check the cooling."};
}

MaybeFinding version_mismatch(const DeviceState& state) {
  const auto major = [](const Text& version) {
    return parse_integer(split(version.value_or(""), '.')[0]);
  };
  const Count driver = major(state.driver_cuda);
  for (const Software& part : state.software) {
    const Count built_for = major(part.cuda);
    // A desktop's driver runs older CUDA. A Jetson's software must be built for its JetPack.
    const bool too_new = driver && built_for > driver && !state.has_cuda_compat;
    const bool foreign =
        state.is_jetson && (part.cuda == "none" || (driver && built_for && built_for < driver));
    if (!too_new && !foreign) continue;
    return Finding{
        "version-mismatch", severity::warning,
        fmt::format("{} {} {} use this GPU.", part.name, part.version,
                    part.cuda == "none" || too_new ? "cannot" : "likely cannot"),
        fmt::format("It is built {}, and the driver is for CUDA {}.",
                    part.cuda == "none" ? "without CUDA" : "for CUDA " + part.cuda.value(),
                    state.driver_cuda.value_or(unknown_text)),
        state.is_jetson ? fmt::format("Install its build for JetPack {}. For NVIDIA's own parts: "
                                      "sudo apt install nvidia-jetpack",
                                      state.jetpack.value_or("?"))
                        : "Update the driver, or install a build for its CUDA."};
  }
  return {};
}

MaybeFinding low_memory(const Record& record) {
  const Number available =
      record.device_state ? record.device_state->memory_available_mb : Number();
  const Number total = record.context ? record.context->memory_mb : Number();
  if (!available || !total || *available > std::min(0.1 * *total, 2000.0)) return {};
  return Finding{
      "low-memory", severity::warning, "Little memory is free, so a model may swap or be killed.",
      fmt::format("{} of {} are available.", format_megabytes(available), format_megabytes(total)),
      "Close programs. To leave the desktop: sudo systemctl isolate multi-user.target"};
}

// A measurement has its own finding for this, from while it ran.
MaybeFinding gpu_in_use(const Record& record) {
  if (!record.runs.empty() || !record.device_state ||
      record.device_state->gpu_process_count.value_or(0) == 0)
    return {};
  const DeviceState& state = *record.device_state;
  return Finding{
      "gpu-in-use", severity::info,
      fmt::format("{} process(es) hold the GPU, and take turns with any that joins them.",
                  *state.gpu_process_count),
      state.gpu_processes.empty() ? "NVML lists them." : join(state.gpu_processes) + ".",
      "Stop them before you measure."};
}

MaybeFinding mps_running(const DeviceState& state) {
  if (!state.mps_running) return {};
  return Finding{
      "mps-running", severity::info,
      "An MPS daemon runs, so processes share the GPU's SMs and may be limited to a part of them.",
      "A process is named nvidia-cuda-mps.", "To stop it: echo quit | nvidia-cuda-mps-control"};
}

template <MaybeFinding (*check)(const DeviceState&)>
MaybeFinding on_state(const Record& record) {
  return record.device_state ? check(*record.device_state) : std::nullopt;
}

}  // namespace

std::vector<Finding> software_findings(const Record& record) {
  std::vector<Finding> findings;
  if (!record.device_state) return findings;
  for (const SoftwareProblem& lack : record.device_state->software_problems) {
    findings.push_back({"software-missing", lack.is_optional ? severity::info : severity::warning,
                        lack.problem + ".", fmt::format("It is needed for {}.", lack.needed_for),
                        "To fix it: " + lack.fix});
  }
  return findings;
}

std::vector<Rule> device_rules() {
  return {on_state<version_mismatch>,
          on_state<foreign_mode_file>,
          on_state<power_mode_limited>,
          mode_switches_cores_off,
          on_state<thermal_throttling>,
          on_state<clock_below_mode>,
          on_state<under_voltage>,
          on_state<over_current>,
          on_state<cores_offline>,
          on_state<clocks_not_pinned>,
          low_memory,
          fragmented_memory,
          gpu_in_use,
          on_state<mps_running>};
}

}  // namespace headroom
