#include "measure/summary.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr int64_t max_record_samples = 2000;

std::vector<LatencySample> thin(std::span<const LatencySample> samples, int64_t stride) {
  std::vector<LatencySample> kept;
  for (int64_t i = 0; i * stride < std::ssize(samples); ++i) {
    if (const int64_t at = i * stride + pick_within(i, stride); at < std::ssize(samples)) {
      kept.push_back(samples[at]);
    }
  }
  return kept;
}

std::vector<double> milliseconds(std::span<const LatencySample> samples) {
  std::vector<double> values(samples.size());
  std::ranges::transform(samples, values.begin(),
                         [](auto sample) { return to_ms(sample.latency_ns); });
  return values;
}

Histogram make_histogram(std::span<const double> sorted) {
  const auto bins = std::clamp<int64_t>(std::lround(2 * std::sqrt(sorted.size())), 1, 60);
  const double low = sorted.front();
  // To a little past p99, so that the marks of the percentiles fit in.
  const double p99 = quantile_of_sorted(sorted, 0.99);
  const double high = std::max(std::min(sorted.back(), p99 + (p99 - low) / 5), low * 1.001 + 1e-6);
  Histogram histogram{{}, std::vector<int64_t>(bins)};
  for (int64_t edge = 0; edge <= bins; ++edge) {
    histogram.edges_ms.push_back(
        std::lerp(low, high, static_cast<double>(edge) / static_cast<double>(bins)));
  }
  for (const double value : sorted) {
    const auto bin = static_cast<int64_t>((value - low) / (high - low) * static_cast<double>(bins));
    ++(value > high ? histogram.above : histogram.counts[std::min(bin, bins - 1)]);
  }
  return histogram;
}

void set_percentile(double fraction, const Series& pooled, const std::vector<Series>& runs,
                    Number& value, Interval& interval) {
  auto estimate = pooled.quantile(fraction);
  if (!estimate) return;
  std::vector<double> logarithms;
  for (const Series& run : runs) {
    if (const auto own = run.quantile(fraction)) logarithms.push_back(std::log(own->value));
  }
  // In logarithms, so that a wide interval of few runs stays above zero.
  if (logarithms.size() > 1) {
    const Estimate between = mean_estimate(logarithms);
    estimate->low = std::min(estimate->low, std::exp(between.low));
    estimate->high = std::max(estimate->high, std::exp(between.high));
  }
  value = estimate->value;
  interval = {estimate->low, estimate->high};
}

void set_totals(Timing& timing, const std::vector<const Latencies*>& runs) {
  double sum_ms = 0;
  double duration_s = 0;
  int64_t misses = 0;
  timing.count = 0;
  timing.min_ms = timing.max_ms = to_ms(runs.at(0)->min_ns);
  for (const Latencies* run : runs) {
    timing.count += run->count;
    timing.min_ms = std::min(*timing.min_ms, to_ms(run->min_ns));
    timing.max_ms = std::max(*timing.max_ms, to_ms(run->max_ns));
    sum_ms += to_ms(run->sum_ns);
    misses += run->misses;
    // At a fixed rate the last frame lasts its whole period too.
    const double frames_each =
        static_cast<double>(run->count) / static_cast<double>(timing.streams);
    duration_s +=
        std::max(to_seconds(run->duration_ns), timing.rate_hz ? frames_each / *timing.rate_hz : 0);
  }
  const auto count = static_cast<double>(timing.count);
  timing.mean_ms = sum_ms / count;
  timing.duration_s = duration_s;
  timing.inferences_per_s = count / duration_s;
  timing.samples_per_s = count / duration_s * static_cast<double>(timing.batch);
  if (timing.rate_hz) timing.deadline_misses = misses;
}

}  // namespace

Latencies latencies_in(std::span<const SampleLog> logs) {
  Latencies all;
  for (const SampleLog& log : logs) all.stride = std::max(all.stride, log.stride());
  int64_t first_ns = INT64_MAX;
  int64_t last_ns = 0;
  for (const SampleLog& log : logs) {
    if (log.count() == 0) continue;
    append(all.kept, thin(log.kept(), all.stride / log.stride()));
    all.min_ns = all.count == 0 ? log.min_ns() : std::min(all.min_ns, log.min_ns());
    all.max_ns = std::max(all.max_ns, log.max_ns());
    all.count += log.count();
    all.sum_ns += log.sum_ns();
    all.misses += log.misses();
    first_ns = std::min(first_ns, log.first_start_ns());
    last_ns = std::max(last_ns, log.last_end_ns());
    all.duration_ns = last_ns - first_ns;
  }
  if (logs.size() > 1) std::ranges::sort(all.kept, {}, &LatencySample::start_ns);
  return all;
}

Timing summarize(Timing timing, const std::vector<const Latencies*>& runs) {
  set_totals(timing, runs);
  int64_t stride = 1;
  for (const Latencies* run : runs) stride = std::max(stride, run->stride);
  std::vector<double> values;
  std::vector<Series> each;
  for (const Latencies* run : runs) {
    // Thinned alike, so that every kept sample has the same weight.
    append(values, milliseconds(thin(run->kept, stride / run->stride)));
    if (runs.size() > 1) each.emplace_back(milliseconds(run->kept));
  }
  timing.percentile_sample_count = std::ssize(values);
  const Series pooled(std::move(values));
  set_percentile(0.5, pooled, each, timing.p50_ms, timing.p50_ci_ms);
  set_percentile(0.9, pooled, each, timing.p90_ms, timing.p90_ci_ms);
  set_percentile(0.99, pooled, each, timing.p99_ms, timing.p99_ci_ms);
  timing.histogram = make_histogram(pooled.sorted());
  return timing;
}

LatencySamples samples_to_keep(const Latencies& latencies, int64_t origin_ns) {
  LatencySamples samples;
  for (const auto sample :
       thin(latencies.kept, (std::ssize(latencies.kept) - 1) / max_record_samples + 1)) {
    samples.at_s.push_back(to_seconds(sample.start_ns - origin_ns));
    samples.latency_ms.push_back(to_ms(sample.latency_ns));
  }
  return samples;
}

PipelineTiming summarize_pipeline(PipelineTiming timing, const std::vector<const Latencies*>& runs,
                                  Number overlapped_per_s) {
  const Timing all = summarize({}, runs);
  timing.count = all.count;
  timing.p50_ms = all.p50_ms;
  timing.p50_ci_ms = all.p50_ci_ms;
  timing.p90_ms = all.p90_ms;
  timing.p99_ms = all.p99_ms;
  timing.mean_ms = all.mean_ms;
  timing.max_ms = all.max_ms;
  // Handing a batch from thread to thread can cost a tiny model more than the overlap saves.
  const double serial_per_s = 1e3 * static_cast<double>(timing.batch) / all.mean_ms.value();
  timing.overlapped = overlapped_per_s > serial_per_s;
  timing.samples_per_s = timing.overlapped ? overlapped_per_s : serial_per_s;
  return timing;
}

int64_t pipeline_batches_for(const Texts& limits) {
  for (const auto& [key, fraction] :
       {std::pair("pipeline.p99", 0.99), {"pipeline.p90", 0.9}, {"pipeline.p50", 0.5}}) {
    if (contains(join(limits), key)) return samples_needed(fraction);
  }
  return 1;
}

Stage summarize_stage(std::string name, const SampleLog& log, int64_t batch_count) {
  Stage stage{std::move(name), log.count()};
  stage.per_batch_ms = to_ms(log.sum_ns()) / static_cast<double>(batch_count);
  stage.mean_ms = to_ms(log.sum_ns()) / static_cast<double>(log.count());
  stage.max_ms = to_ms(log.max_ns());
  const Series series(milliseconds(log.kept()));
  if (const auto p50 = series.quantile(0.5)) stage.p50_ms = p50->value;
  if (const auto p90 = series.quantile(0.9)) stage.p90_ms = p90->value;
  return stage;
}

std::vector<Stage> combine_stages(const std::vector<const Record*>& records) {
  std::vector<Stage> all;
  std::map<std::string, std::vector<Stage>> parts;
  double batch_count = 0;
  for (const Record* record : records) {
    batch_count += static_cast<double>(record->pipeline.value().count);
    for (const Stage& stage : record->stages) {
      if (!parts.contains(stage.name)) all.push_back({stage.name});
      parts[stage.name].push_back(stage);
    }
  }
  for (Stage& stage : all) {
    double sum_ms = 0;
    for (const Stage& part : parts[stage.name]) {
      stage.count += part.count;
      stage.max_ms = std::max(stage.max_ms, part.max_ms);
      sum_ms += part.mean_ms.value() * static_cast<double>(part.count);
    }
    stage.mean_ms = sum_ms / static_cast<double>(stage.count);
    stage.per_batch_ms = sum_ms / batch_count;
    for (const auto percentile : {&Stage::p50_ms, &Stage::p90_ms}) {
      std::vector<double> known;
      for (const Stage& part : parts[stage.name]) {
        if (part.*percentile) known.push_back(*(part.*percentile));
      }
      if (!known.empty()) stage.*percentile = median(known);
    }
  }
  return all;
}

}  // namespace headroom
