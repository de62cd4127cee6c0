#include "analysis/explain/rules.h"

namespace headroom {
namespace {

MaybeFinding other_gpu_user(const Run& run) {
  if (run.telemetry.other_gpu_processes.value_or(0) == 0) return {};
  return Finding{
      "other-gpu-user", severity::warning, "Another process was using the GPU.",
      fmt::format("NVML listed {} besides the model's.", *run.telemetry.other_gpu_processes),
      "Find it with nvidia-smi, stop it and measure again. Its power is in the energy figure too."};
}

MaybeFinding swapping(const Run& run) {
  constexpr int64_t idle_trickle = 256;
  if (run.telemetry.swapped_pages.value_or(0) <= idle_trickle) return {};
  return Finding{
      "swapping", severity::warning, "The system was swapping while the model was timed.",
      fmt::format("{} pages went in or out.", format_count(*run.telemetry.swapped_pages)),
      "Free some memory, or use a smaller batch or model."};
}

MaybeFinding power_mode_changed(const Record& record) {
  Texts modes;
  for (const Run& run : record.runs) {
    for (const std::string& mode : run.telemetry.power_modes) {
      if (modes.empty() || modes.back() != mode) modes.push_back(mode);
    }
  }
  if (modes.size() < 2) return {};
  return Finding{"power-mode-changed", severity::warning,
                 "The power mode changed during the run, so the figures belong to neither mode.",
                 join(modes, ", then ") + ".",
                 "Measure again. A change of mode also undoes jetson_clocks."};
}

MaybeFinding gpu_throttled(const Run& run) {
  const auto& reasons = run.telemetry.throttle_reasons;
  if (!reasons || reasons->empty()) return {};
  // A fully loaded GPU meets its power cap as a matter of course.
  const bool only_power = *reasons == Texts{"power cap"};
  return Finding{"gpu-throttled", only_power ? severity::info : severity::warning,
                 "The GPU lowered its clock during the measurement.",
                 fmt::format("The reason: {}. The clock was {} and the temperature up to {}.",
                             join(*reasons), format_quantity(run.telemetry.gpu_clock_mhz, "MHz"),
                             format_quantity(run.telemetry.max_temperature_c, "°C")),
                 only_power ? "Run for as long as production will, with --duration."
                            : "Check the cooling and the power supply."};
}

MaybeFinding cpu_contention(const Record& record) {
  if (!record.timing || !record.telemetry || !record.context || !record.context->cpu_count)
    return {};
  const Number system = record.telemetry->system_cpu_percent;
  const Number own = record.telemetry->process_cpu_percent;
  if (!system || !own) return {};
  // Others only get in the way when no core is to spare.
  const double other_cores =
      (*system * static_cast<double>(*record.context->cpu_count) - *own) / 100;
  if (*system < 90 || other_cores < 0.5) return {};
  return Finding{
      "cpu-contention", severity::warning, "Other programs competed for the CPU.",
      fmt::format("The CPU was {:.0f}% busy, and {:.1f} core(s) of that were not the model's.",
                  *system, other_cores),
      "Stop them and measure again."};
}

}  // namespace

std::vector<Rule> disturbance_rules() {
  return {in_any_run<other_gpu_user>, in_any_run<swapping>, power_mode_changed,
          in_any_run<gpu_throttled>, cpu_contention};
}

}  // namespace headroom
