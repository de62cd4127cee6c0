#include "analysis/explain/rules.h"
#include "base/stats/descriptive.h"

namespace headroom {
namespace {

MaybeFinding wrong_result(const Record& record) {
  if (!record.probe) return {};
  const auto* wrong = find_in(record.probe->skipped, true, &Skipped::wrong_result);
  if (wrong == nullptr) return {};
  return Finding{"wrong-result", severity::error,
                 "A kernel computed a wrong result, so its speed is left out.",
                 fmt::format("{}: {}.", wrong->name, wrong->reason),
                 "Probe again. If it changes from run to run, suspect the hardware; if not, report "
                 "it with `headroom doctor --snapshot`."};
}

std::string clock_evidence(const Record& record, double end_s) {
  std::vector<double> clocks;
  for (const TelemetrySample& sample :
       record.runs.empty() ? std::vector<TelemetrySample>() : record.runs[0].timeline) {
    const Number clock =
        record.probe->device == "cpu" ? sample.cpu_clock_mhz : sample.gpu_clock_mhz;
    if (clock && sample.at_s <= end_s) clocks.push_back(*clock);
  }
  if (clocks.size() < 5) return "No clock was reported.";
  const double highest = quantile(clocks, 0.98);
  const double last = median(split_evenly(clocks, 5).back());
  if (last > 0.99 * highest)
    return fmt::format(
        "The reported clock stayed at {}, so the hardware throttles without saying so.",
        format_quantity(last, "MHz"));
  return fmt::format("The reported clock went from {} to {}.", format_quantity(highest, "MHz"),
                     format_quantity(last, "MHz"));
}

// From the throughput itself, because a Jetson's current limiter does not show in its clock.
MaybeFinding sustained_throttling(const Record& record) {
  if (!record.probe || !record.probe->sustained || record.probe->sustained->tops.size() < 10)
    return {};
  const Sustained& load = *record.probe->sustained;
  const auto fifths = split_evenly(load.tops, 5);
  // The best of the first fifth is the start; a governor may need a moment to get there.
  const double start = std::ranges::max(fifths.front());
  const double end = median(fifths.back());
  if (std::ranges::max(fifths.back()) > 0.98 * start || end > 0.96 * start) return {};
  return Finding{
      "sustained-throttling", severity::warning,
      fmt::format("Under a lasting load the device loses {:.0f}% of its speed.",
                  100 * (1 - end / start)),
      fmt::format("It went from {} to {} TOPS in {}. {}", format_number(start), format_number(end),
                  format_quantity(load.at_s.back(), "s"), clock_evidence(record, load.at_s.back())),
      "Plan with the lower figure. If the power is flat at its limit, that is the cause; if the "
      "temperature still climbs, the cooling."};
}

MaybeFinding cpu_slower_than_reported(const Record& record) {
  if (!record.probe || !record.probe->cpu) return {};
  for (const CoreClock& core : record.probe->cpu->clocks) {
    if (!(core.reported_mhz > core.measured_mhz / 0.8)) continue;
    return Finding{"cpu-slower-than-reported", severity::warning,
                   fmt::format("The CPU runs at {:.0f}% of the clock that it reports.",
                               100 * core.measured_mhz / *core.reported_mhz),
                   fmt::format("Core {} reports {} and was measured at {}.", core.cpu,
                               format_quantity(core.reported_mhz, "MHz"),
                               format_quantity(core.measured_mhz, "MHz")),
                   "Likely the hardware throttles, as it does after an over-current event. Check "
                   "the supply, and power the board off and on."};
  }
  return {};
}

MaybeFinding probed_beside_cpu_users(const Record& record) {
  if (!record.probe) return {};
  const Probe& probe = *record.probe;
  const double share = probe.cpu ? probe.cpu->all_cores.core_share.value_or(1) : 1;
  const bool shares_memory =
      record.context && record.context->gpu && record.context->gpu->integrated;
  if (share >= 0.9 && !(shares_memory && probe.other_cpu_percent >= 50.0)) return {};
  return Finding{
      "cpu-contention", severity::warning,
      "Other programs competed for the CPU, so these figures are too low to be kept as a ceiling.",
      share < 0.9
          ? fmt::format("The probe's threads had their cores for {} of the time.",
                        format_percent(share))
          : fmt::format(
                "The CPU, whose memory the GPU shares, was {:.0f}% busy while the probe rested.",
                *probe.other_cpu_percent),
      "Stop them and probe again."};
}

MaybeFinding probed_beside_gpu_users(const Record& record) {
  if (!record.probe) return {};
  const Probe& probe = *record.probe;
  const bool is_loaded = probe.other_gpu_load_percent >= 10.0;
  if (!is_loaded && !(probe.other_gpu_processes > 0)) return {};
  return Finding{"other-gpu-user", severity::warning,
                 "Another process was using the GPU, so these figures are not kept as its ceiling.",
                 is_loaded
                     ? fmt::format("The GPU was {:.0f}% busy while the probe rested.",
                                   *probe.other_gpu_load_percent)
                     : fmt::format("{} other process(es) held it.", *probe.other_gpu_processes),
                 "Stop it and probe again."};
}

}  // namespace

std::vector<Rule> probe_rules() {
  return {wrong_result, sustained_throttling, cpu_slower_than_reported, probed_beside_cpu_users,
          probed_beside_gpu_users};
}

}  // namespace headroom
