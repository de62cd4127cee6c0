#include "analysis/explain/rules.h"
#include "base/stats/intervals.h"
#include "base/stats/patterns.h"

namespace headroom {
namespace {

MaybeFinding deadline_missed(const Run& run) {
  if (!run.timing || !run.timing->rate_hz || run.timing->deadline_misses.value_or(0) == 0)
    return {};
  const Timing& timing = *run.timing;
  const double wanted = *timing.rate_hz * static_cast<double>(timing.streams);
  const bool overloaded = timing.inferences_per_s < 0.97 * wanted;
  return Finding{"deadline-missed", severity::warning,
                 overloaded ? fmt::format("The model cannot keep up with {} Hz: frames queue, and "
                                          "latency grows with the length of the run.",
                                          *timing.rate_hz)
                            : "Some frames were not done when the next was due.",
                 fmt::format("{} of {} took over {}. The rate reached was {}.",
                             format_count(*timing.deadline_misses), format_count(timing.count),
                             format_ms(1000 / *timing.rate_hz),
                             format_quantity(timing.inferences_per_s, "a second")),
                 overloaded ? "Lower the rate, or make the model faster."
                            : "Pin the clocks (jetson_clocks), and look for what else runs."};
}

MaybeFinding latency_drift(const Run& run) {
  const auto drift = find_drift(run.samples.latency_ms);
  if (!drift) return {};
  const bool slower = drift->late > drift->early;
  return Finding{"latency-drift", severity::warning,
                 fmt::format("The model got {} during the run.", slower ? "slower" : "faster"),
                 fmt::format("The median went from {} in the first fifth to {} in the last.",
                             format_ms(drift->early), format_ms(drift->late)),
                 slower ? "Look at temperature and clocks in the timeline, and run longer with "
                          "--duration to see where it settles."
                        : "Warm up longer, with --warm-up SECONDS."};
}

MaybeFinding two_peaked_latency(const Run& run) {
  const auto peaks = find_two_peaks(run.samples.latency_ms);
  if (!peaks) return {};
  return Finding{"two-peaked-latency", severity::warning,
                 "Latency has two peaks, so the median describes only one of them.",
                 fmt::format("{} of the runs lie near {}, and the rest near {}.",
                             format_percent(peaks->slow_share), format_ms(peaks->slow),
                             format_ms(peaks->fast)),
                 "Likely a clock that switches, unequal cores, or a neighbour on the device. Pin "
                 "the clocks and measure again."};
}

MaybeFinding warm_up_unsettled(const Run& run) {
  if (run.startup.warm_up_settled != false) return {};
  return Finding{"warm-up-unsettled", severity::warning,
                 "The model was still getting faster when the warm-up ended.",
                 fmt::format("It warmed up for {}.", format_ms(run.startup.warm_up_ms)),
                 "Warm up longer, with --warm-up SECONDS."};
}

MaybeFinding imprecise_timing(const Record& record) {
  if (!record.timing || !record.timing->p50_ms || !record.timing->p50_ci_ms) return {};
  const auto [low, high] = *record.timing->p50_ci_ms;
  if (high - low <= 0.1 * *record.timing->p50_ms) return {};
  return Finding{
      "imprecise-timing", severity::warning, "The median is not known to within 5%.",
      fmt::format("Its 95% interval is {}.", format_ms_interval(record.timing->p50_ci_ms)),
      "Measure longer, with more --repeats, or on a quieter machine."};
}

MaybeFinding unstable_timing(const Record& record) {
  if (!record.timing) return {};
  const Timing& timing = *record.timing;
  const auto finding = [](double spread, const std::string& evidence) {
    return Finding{"unstable-timing", spread >= 0.1 ? severity::warning : severity::info,
                   "The time varies from one run to the next.", evidence,
                   "Likely the clocks change, or something else runs. Pin them (jetson_clocks) and "
                   "measure again; with trtexec, add --useSpinWait."};
  };
  if (const Number variation = timing.coefficient_of_variation; variation >= 0.01)
    return finding(*variation, fmt::format("Its standard deviation is {} of its mean.",
                                           format_percent(variation)));
  // Very short times scatter with every interrupt, and that costs nobody anything.
  if (timing.p50_ms > 0.0 && timing.p90_ms > 1.5 * *timing.p50_ms + 0.1 && !timing.rate_hz)
    return finding(
        *timing.p90_ms / *timing.p50_ms - 1,
        fmt::format("p50 is {}, and p90 {}.", format_ms(timing.p50_ms), format_ms(timing.p90_ms)));
  if (!record.program || timing.count < 3 || !(timing.min_ms > 0.0) ||
      !(timing.max_ms > 1.2 * *timing.min_ms + 50))
    return {};
  return finding(
      *timing.max_ms / *timing.min_ms - 1,
      fmt::format("Runs took from {} to {}.", format_ms(timing.min_ms), format_ms(timing.max_ms)));
}

MaybeFinding partial_model(const Record& record) {
  if (!record.timing || !record.model || record.model->graphs.empty() || record.pipeline ||
      record.stages.empty() || record.outputs)
    return {};
  const Texts others = collect(record.model->graphs, [](const auto& one) { return one.first; });
  return Finding{"partial-model", severity::warning,
                 "These figures are of one part of the model, and no answer comes this fast.",
                 fmt::format("Only the main graph ran, since there was no sample for the {}.",
                             join(others, " and the ")),
                 "Name samples with --dataset, which times the whole pipeline."};
}

MaybeFinding too_few_samples(const Record& record) {
  if (!record.timing || record.timing->p99_ms || record.program || record.kind == "import")
    return {};
  const Timing& timing = *record.timing;
  const char* missing = timing.p50_ms ? "p90 or p99" : "any percentile";
  return Finding{
      "too-few-samples", severity::info,
      fmt::format("There are too few inferences for {}.", timing.p90_ms ? "p99" : missing),
      fmt::format("There were {}; p50 needs {}, p90 {} and p99 {}.", timing.count,
                  samples_needed(0.5), samples_needed(0.9), samples_needed(0.99)),
      fmt::format("Use --iterations {} or more.", samples_needed(0.99))};
}

}  // namespace

std::vector<Rule> timing_rules() {
  return {in_any_run<deadline_missed>,
          in_any_run<latency_drift>,
          in_any_run<two_peaked_latency>,
          in_any_run<warm_up_unsettled>,
          partial_model,
          unstable_timing,
          imprecise_timing,
          too_few_samples};
}

}  // namespace headroom
