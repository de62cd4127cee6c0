#include "measure/trace_summary.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/clock.h"
#include "base/stats/descriptive.h"
#include "record/activities.h"

namespace headroom {
namespace {

using Event = HeadroomTraceEvent;

constexpr size_t listed_gaps = 10;

std::vector<Activity> activities_of(const Recording& trace, uint32_t kind) {
  std::map<std::string_view, std::vector<double>> times;
  for (const ProcessTrace& process : trace.processes) {
    for (const Event& event : kind == HEADROOM_TRACE_CALL ? process.calls : process.gpu_work) {
      if (event.kind == kind)
        times[process.texts[event.text]].push_back(to_ms(event.end_ns - event.start_ns));
    }
  }
  std::vector<Activity> activities;
  for (const auto& [name, ms] : times) {
    activities.push_back({std::string(name), std::ssize(ms), sum_of(ms), std::ranges::min(ms),
                          median(ms), std::ranges::max(ms)});
  }
  consolidate(activities);
  return activities;
}

// Streams and processes overlap, so the GPU is idle only where none of them has work on it.
void add_gaps(const Recording& trace, Profile& profile) {
  struct Work {
    int64_t start_ns;
    int64_t end_ns;
    std::string_view name;
  };
  std::vector<Work> all;
  for (const ProcessTrace& process : trace.processes) {
    for (const Event& event : process.gpu_work)
      all.push_back({event.start_ns, event.end_ns, process.texts[event.text]});
  }
  if (all.empty()) return;
  std::ranges::stable_sort(all, {}, &Work::start_ns);
  std::map<std::pair<std::string_view, std::string_view>, std::pair<int64_t, int64_t>> gaps;
  Work last = all[0];
  int64_t idle_ns = 0;
  for (const Work& work : all) {
    if (work.start_ns > last.end_ns) {
      auto& [count, total_ns] = gaps[{last.name, work.name}];
      ++count;
      total_ns += work.start_ns - last.end_ns;
      idle_ns += work.start_ns - last.end_ns;
    }
    if (work.end_ns > last.end_ns) last = work;
  }
  profile.gpu_span_ms = to_ms(last.end_ns - all[0].start_ns);
  profile.gpu_idle_ms = to_ms(idle_ns);
  profile.gpu_busy_ms = *profile.gpu_span_ms - *profile.gpu_idle_ms;
  for (const auto& [names, gap] : gaps)
    profile.gaps.push_back(
        {std::string(names.first), std::string(names.second), gap.first, to_ms(gap.second)});
  std::ranges::stable_sort(profile.gaps, std::greater(), &IdleGap::total_ms);
  profile.gaps.resize(std::min(profile.gaps.size(), listed_gaps));
}

// The work on the GPU that each call started.
class Launched {
 public:
  explicit Launched(const ProcessTrace& process) : process_(process) {
    for (const Event& work : process.gpu_work) by_call_.emplace(work.correlation, &work);
  }

  // In nanoseconds. It names the longest kernel in `layer`.
  int64_t during(const LayerSpan& span, Layer& layer) const {
    int64_t total_ns = 0;
    int64_t longest_ns = 0;
    // By a call's middle, since a runtime's own times may be in whole microseconds.
    const auto middle = [](const Event& call) { return std::midpoint(call.start_ns, call.end_ns); };
    const auto& calls = process_.calls;
    for (auto call = std::ranges::lower_bound(calls, span.start_ns - 2000, {}, &Event::start_ns);
         call != calls.end() && call->start_ns <= span.end_ns; ++call) {
      if (middle(*call) < span.start_ns || middle(*call) >= span.end_ns) continue;
      for (auto [at, end] = by_call_.equal_range(call->correlation); at != end; ++at) {
        const int64_t ns = at->second->end_ns - at->second->start_ns;
        total_ns += ns;
        if (ns > longest_ns)
          std::tie(longest_ns, layer.kernel) = std::pair(ns, process_.texts[at->second->text]);
      }
    }
    return total_ns;
  }

 private:
  const ProcessTrace& process_;
  std::unordered_multimap<uint32_t, const Event*> by_call_;
};

}  // namespace

void summarize_gpu(const Recording& trace, Record& record) {
  Profile& profile = record.profile.value();
  record.kernels = activities_of(trace, HEADROOM_TRACE_KERNEL);
  record.copies = activities_of(trace, HEADROOM_TRACE_COPY);
  record.api_calls = activities_of(trace, HEADROOM_TRACE_CALL);
  add_gaps(trace, profile);
  append(profile.missing, trace.problems);
  const bool launched = any_of(record.api_calls, [](const Activity& call) {
    return call.name.find("Launch") != std::string::npos;
  });
  if (launched && record.kernels.empty())
    profile.missing.emplace_back(
        "CUPTI saw launches and no kernels. On a Jetson it needs privileges: run with sudo.");
}

void summarize_layers(const ProcessTrace& process, int64_t inferences, Record& record) {
  const Launched launched(process);
  const bool runtime_knows =
      any_of(process.layers, [](const LayerSpan& span) { return span.gpu_ns.has_value(); });
  const bool on_gpu_clock = runtime_knows || !process.gpu_work.empty();
  std::map<std::string, size_t> places;
  std::map<size_t, std::vector<double>> calls_ms;
  int64_t busy_until_ns = 0;
  for (const LayerSpan& span : process.layers) {
    // The nodes inside a loop or a branch are part of its time.
    if (std::midpoint(span.start_ns, span.end_ns) < busy_until_ns) continue;
    busy_until_ns = span.end_ns;
    const auto [place, is_new] = places.emplace(span.name, record.layers.size());
    if (is_new)
      record.layers.push_back({.name = span.name,
                               .type = span.type,
                               .device = span.on_gpu ? "gpu" : "cpu",
                               .precision = span.precision,
                               .kernel = span.kernel});
    Layer& layer = record.layers[place->second];
    int64_t ns = span.end_ns - span.start_ns;
    if (span.on_gpu && on_gpu_clock)
      ns = runtime_knows ? span.gpu_ns.value_or(0) : launched.during(span, layer);
    calls_ms[place->second].push_back(to_ms(ns));
  }
  for (const auto& [place, calls] : calls_ms) {
    // A layer may run several times in an inference, or only in some of them.
    std::vector<double> sums_ms;
    for (const auto own : split_evenly(calls, std::min<size_t>(calls.size(), inferences)))
      sums_ms.push_back(sum_of(own));
    const double share = static_cast<double>(sums_ms.size()) / static_cast<double>(inferences);
    record.layers[place].mean_ms = mean(sums_ms) * share;
    record.layers[place].median_ms = median(sums_ms) * share;
  }
  if (!record.layers.empty()) record.profile.value().layer_clock = on_gpu_clock ? "gpu" : "host";
}

}  // namespace headroom
