#include "analysis/explain/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/explain/activity_kinds.h"
#include "analysis/explain/audio_time.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"
#include "record/activities.h"
#include "record/units.h"

namespace headroom {
namespace {

// Standard deviations of the logarithm of a time. One process says nothing of how another would
// differ, and processes that follow each other share whatever the machine was doing just then.
constexpr double assumed_process_noise = 0.02;
constexpr double assumed_drift = 0.01;
// A shared machine has slow spells, and a run this short cannot tell that it fell into one.
constexpr double glimpse_s = 0.25;
constexpr double glimpse_drift = 0.15;
constexpr double least_noise = 0.002;

struct Sample {
  std::vector<double> logarithms;
  // Of one run's own estimate.
  double within = 0;
  // What all of its runs share, so that more of them do not lessen it.
  double drift = assumed_drift;

  double count() const { return static_cast<double>(logarithms.size()); }
  // Two runs may well agree by chance, which Student's t then makes up for.
  double variance() const {
    const double spread =
        logarithms.size() > 1 ? standard_deviation(logarithms) : assumed_process_noise;
    return logarithms.size() > 1 ? std::pow(std::max({spread, within, least_noise}), 2) / count()
                                 : spread * spread + within * within;
  }
};

Number positive_ms(const Timing& timing) {
  const Number ms = typical_ms(timing);
  return ms > 0.0 ? ms : Number();
}

// How far the median wandered within a run, or else the width of its interval.
double noise_within(const Run& run) {
  const auto& latencies = run.samples.latency_ms;
  if (latencies.size() < 2) return run.timing->coefficient_of_variation.value_or(0) / 2;
  std::vector<double> logarithms;
  for (const auto part : split_evenly(latencies, std::min<size_t>(latencies.size(), 5)))
    logarithms.push_back(std::log(std::max(median(part), 1e-9)));
  return standard_deviation(logarithms);
}

// A median far above the best time shows a disturbed machine, which at another hour may not be.
double drift_of(const Timing& timing) {
  const double disturbance =
      timing.min_ms > 0.0 ? std::log(positive_ms(timing).value() / *timing.min_ms) / 2 : 0;
  return std::max(disturbance, timing.duration_s && *timing.duration_s < glimpse_s ? glimpse_drift
                                                                                   : assumed_drift);
}

Sample sample_of(const Record& record) {
  Sample sample{.drift = drift_of(*record.timing)};
  // Of a log's runs, those of the same command are repeats.
  const auto shown =
      static_cast<size_t>(record.imported ? record.imported->shown_run.value_or(1) - 1 : 0);
  const Text label = shown < record.runs.size() ? record.runs[shown].label : Text();
  for (size_t i = 0; i < record.runs.size(); ++i) {
    const Run& run = record.runs[i];
    const bool is_repeat = record.kind != "import" || i == shown || (label && run.label == label);
    if (!is_repeat || !run.timing || !is_run_of(run, *record.timing) || !positive_ms(*run.timing))
      continue;
    if (sample.logarithms.empty()) sample.within = noise_within(run);
    sample.logarithms.push_back(std::log(*positive_ms(*run.timing)));
  }
  if (sample.logarithms.empty())
    sample.logarithms = {std::log(positive_ms(*record.timing).value())};
  // With several runs, their spread holds it.
  if (sample.logarithms.size() > 1) sample.within = 0;
  return sample;
}

void conclude(double half_width, Comparison& result) {
  const double ratio = *result.b_ms / *result.a_ms;
  const double low = ratio * std::exp(-std::min(half_width, 20.0));
  const double high = ratio * std::exp(std::min(half_width, 20.0));
  const double limit = 1 + result.margin;
  result.in_doubt = false;
  result.ratio = ratio;
  result.ratio_ci = {low, high};
  const std::string margin = fmt::format("the margin of {:g}%", 100 * result.margin);
  if (low >= 1 / limit && high <= limit) {
    std::tie(result.verdict, result.reason) =
        std::pair("same", "The whole interval lies within " + margin + ".");
  } else if ((low > 1 && ratio > limit) || (high < 1 && ratio < 1 / limit)) {
    result.verdict = ratio > 1 ? "slower" : "faster";
    result.reason = "The difference is beyond the noise, and beyond " + margin + ".";
  } else {
    result.verdict = "unclear";
    result.reason = "The noise is too wide for " + margin +
                    ". `compare --rerun`, or more and longer runs, would settle it.";
  }
}

// Welch's interval.
void judge_samples(const Sample& a, const Sample& b, Comparison& result) {
  result.a_ms = std::exp(mean(a.logarithms));
  result.b_ms = std::exp(mean(b.logarithms));
  result.a_runs = std::ssize(a.logarithms);
  result.b_runs = std::ssize(b.logarithms);
  const double variance = a.variance() + b.variance() + a.drift * a.drift + b.drift * b.drift;
  double uncertainty = 1e-30;
  for (const Sample* side : {&a, &b}) {
    if (side->count() > 1) uncertainty += std::pow(side->variance(), 2) / (side->count() - 1);
  }
  const double freedom = std::clamp(variance * variance / uncertainty, 1.0, 1000.0);
  conclude(student_t_95(static_cast<size_t>(freedom)) * std::sqrt(variance), result);
  if (result.a_runs == 1 || result.b_runs == 1)
    result.reason += fmt::format(" A single run is taken to differ from the next by {:g}%.",
                                 100 * assumed_process_noise);
}

void judge_times(double a_ms, double b_ms, Comparison& result) {
  judge_samples({{std::log(a_ms)}}, {{std::log(b_ms)}}, result);
}

void doubt(const std::string& reason, Comparison& result) {
  result.verdict = "unclear";
  result.in_doubt = true;
  result.reason = reason;
}

// A profile has no time from end to end, so what it shows must all point the same way.
void judge_profiles(const Record& a, const Record& b, Comparison& result) {
  const Change& gpu = result.totals.at(0);
  result.basis = "GPU time";
  judge_times(*gpu.a_ms, *gpu.b_ms, result);
  const double gpu_change = *gpu.b_ms - *gpu.a_ms;
  const double launch_change = launches_of(b).total_ms - launches_of(a).total_ms;
  const auto miscounted = count_if(result.kernels, [](const Change& one) {
    return one.a_calls && one.b_calls && one.a_calls != one.b_calls;
  });
  const auto matched =
      count_if(result.kernels, [](const Change& one) { return one.a_calls && one.b_calls; });
  if (!result.per_inference && 2 * miscounted > matched) {
    doubt(
        "Most kernels ran a different number of times, so the profiles may be of different amounts "
        "of work.",
        result);
  } else if (launches_of(a).count > 0 && launches_of(b).count > 0 &&
             launch_change * gpu_change <= 0 &&
             std::abs(launch_change) >
                 std::max(0.5 * std::abs(gpu_change), result.margin * *gpu.a_ms)) {
    doubt(fmt::format("GPU time {} from {} to {}, while the time in launches went the other way. "
                      "`headroom run -- PROGRAM` on each would settle it.",
                      gpu_change < 0 ? "fell" : "rose", format_ms(gpu.a_ms), format_ms(gpu.b_ms)),
          result);
  }
}

void judge_tests(Comparison& result) {
  std::vector<double> a;
  std::vector<double> b;
  int directions = 0;
  for (const Change& test : result.tests) {
    if (!(test.a_ms > 0.0 && test.b_ms > 0.0)) continue;
    a.push_back(std::log(*test.a_ms));
    b.push_back(std::log(*test.b_ms));
    directions |= (*test.b_ms > 1.1 * *test.a_ms ? 1 : 0) | (*test.a_ms > 1.1 * *test.b_ms ? 2 : 0);
  }
  if (a.empty()) return;
  result.basis = fmt::format("the geometric mean of {} test(s)", a.size());
  judge_times(std::exp(mean(a)), std::exp(mean(b)), result);
  if (directions == 3) doubt("Some tests got faster, and others slower.", result);
}

// The nth time of A and the nth of B were measured by turns. Both lists hold logarithms.
void judge_interleaved(std::vector<double> a, const std::vector<double>& b, Comparison& result) {
  a.resize(std::min(a.size(), b.size()));
  std::vector<double> ratios;
  for (size_t i = 0; i < a.size(); ++i) ratios.push_back(b[i] - a[i]);
  const Estimate ratio = trimmed_mean_estimate(ratios);
  result.a_runs = result.b_runs = std::ssize(a);
  result.a_ms = std::exp(median(a));
  result.b_ms = *result.a_ms * std::exp(ratio.value);
  conclude(std::max(ratio.high - ratio.value, least_noise), result);
  if (result.verdict == "unclear")
    result.reason =
        "The noise is too wide for the margin. Use more --rounds, or a quieter machine.";
}

Sample sample_of_work(const Record& record) {
  const WorkRate& work = record.pipeline.value().work.value();
  Sample sample{.drift = work.duration_s < glimpse_s ? glimpse_drift : assumed_drift};
  for (const Run& run : record.runs) {
    const Number ms = ms_per_audio_s(run.pipeline);
    if (ms > 0.0 && run.batch == record.pipeline->batch &&
        run.pipeline->work->sample_count == work.sample_count)
      sample.logarithms.push_back(std::log(*ms));
  }
  if (sample.logarithms.empty())
    sample.logarithms = {std::log(ms_per_audio_s(record.pipeline).value())};
  return sample;
}

void judge_runs(const Sample& a, const Sample& b, bool are_interleaved, Comparison& result) {
  if (are_interleaved && a.count() > 1 && b.count() > 1) {
    judge_interleaved(a.logarithms, b.logarithms, result);
  } else {
    judge_samples(a, b, result);
  }
}

void judge_work(const Record& a, const Record& b, bool are_interleaved, Comparison& result) {
  const WorkRate& first = a.pipeline.value().work.value();
  const WorkRate& second = b.pipeline.value().work.value();
  result.basis = "the pipeline's time for a " + first.unit;
  judge_runs(sample_of_work(a), sample_of_work(b), are_interleaved, result);
  if (first.sample_count != second.sample_count)
    doubt("The two ran on different samples, and the rate depends on their lengths.", result);
}

// Servers compare only on the same work, done whole.
void doubt_unlike_loads(const Record& a, const Record& b, Comparison& result) {
  for (const ServingLoad& first : a.serving) {
    for (const ServingLoad& second : b.serving) {
      if (first.clients != second.clients || first.rate_per_s != second.rate_per_s) continue;
      const auto differ = [](Number x, Number y) { return x && y && std::abs(*x - *y) > 0.1 * *x; };
      if (first.failed > 0 || second.failed > 0) doubt("Some requests failed.", result);
      if (differ(first.prompt_tokens, second.prompt_tokens) ||
          differ(first.output_tokens, second.output_tokens))
        doubt("The prompts or the answers differ in length.", result);
    }
  }
}

}  // namespace

Comparison judge_pairs(std::vector<double> a_ms, std::vector<double> b_ms, double margin) {
  for (double& ms : a_ms) ms = std::log(ms);
  for (double& ms : b_ms) ms = std::log(ms);
  Comparison result{.margin = margin};
  judge_interleaved(std::move(a_ms), b_ms, result);
  return result;
}

void judge(const Record& a, const Record& b, const CompareOptions& options,
           Comparison& comparison) {
  const auto has_repeats = [](const Record& record) {
    return record.timing && positive_ms(*record.timing) && sample_of(record).count() > 1;
  };
  comparison.margin =
      options.margin.value_or(has_repeats(a) && has_repeats(b) ? usual_margin : 2 * usual_margin);
  doubt("The two have no time in common.", comparison);
  if (ms_per_audio_s(a.pipeline) > 0.0 && ms_per_audio_s(b.pipeline) > 0.0) {
    judge_work(a, b, options.interleaved, comparison);
  } else if (a.timing && b.timing && positive_ms(*a.timing) && positive_ms(*b.timing)) {
    comparison.basis = a.program && b.program ? "wall time" : "p50 latency";
    judge_runs(sample_of(a), sample_of(b), options.interleaved, comparison);
    if (a.program.has_value() != b.program.has_value())
      doubt("One is the time of a whole program, and the other of an inference.", comparison);
    if (a.timing->batch != b.timing->batch)
      comparison.reason += " The batch sizes differ, so this is not the cost of a sample.";
  } else if (total_ms(a.kernels) > 0 && total_ms(b.kernels) > 0) {
    judge_profiles(a, b, comparison);
  } else if (total_ms(a.layers) > 0 && total_ms(b.layers) > 0) {
    comparison.basis = "the layers' time";
    judge_times(total_ms(a.layers), total_ms(b.layers), comparison);
  } else {
    judge_tests(comparison);
  }
  doubt_unlike_loads(a, b, comparison);
  if (a.partial || b.partial)
    doubt("A run was cut short, so its time may not be of the whole work.", comparison);
}

}  // namespace headroom
