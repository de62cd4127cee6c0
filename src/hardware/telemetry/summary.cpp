#include "hardware/telemetry/summary.h"

#include <algorithm>

#include "base/stats/descriptive.h"

namespace headroom {
namespace {

// Power sensors update about ten times a second, and lag by as much.
constexpr double min_energy_span_s = 1;
constexpr size_t min_energy_updates = 8;

using Samples = std::vector<TelemetrySample>;

template <typename Items, typename Get>
std::vector<double> known(const Items& items, const Get& get) {
  std::vector<double> values;
  for (const auto& item : items) {
    if (const auto value = std::invoke(get, item)) values.push_back(static_cast<double>(*value));
  }
  return values;
}

Number mean_of(const std::vector<double>& values) {
  return values.empty() ? Number() : mean(values);
}
Number median_of(const std::vector<double>& values) {
  return values.empty() ? Number() : median(values);
}
Number max_of(const std::vector<double>& values) {
  return values.empty() ? Number() : std::ranges::max(values);
}

void add_new(Texts& list, const Texts& items) {
  for (const std::string& item : items) {
    if (!contains(list, item)) list.push_back(item);
  }
}

void add_reasons(TelemetrySummary& summary, const std::optional<Texts>& reasons) {
  if (!reasons) return;
  if (!summary.throttle_reasons) summary.throttle_reasons.emplace();
  add_new(*summary.throttle_reasons, *reasons);
}

Samples samples_in(const Run& run, std::string_view name) {
  const auto* phase = find_in(run.phases, name, &Phase::name);
  if (phase == nullptr) return {};
  return filtered(run.timeline, [&](const TelemetrySample& sample) {
    return sample.at_s >= phase->start_s && sample.at_s <= phase->end_s;
  });
}

TelemetrySummary summarize(const Run& run, const Samples& steady) {
  using S = TelemetrySample;
  TelemetrySummary summary;
  summary.process_cpu_percent = median_of(known(steady, &S::process_cpu_percent));
  summary.system_cpu_percent = median_of(known(steady, &S::system_cpu_percent));
  summary.cpu_clock_mhz = median_of(known(steady, &S::cpu_clock_mhz));
  summary.gpu_load_percent = median_of(known(steady, &S::gpu_load_percent));
  summary.gpu_clock_mhz = median_of(known(steady, &S::gpu_clock_mhz));
  summary.memory_clock_mhz = median_of(known(steady, &S::memory_clock_mhz));
  summary.max_temperature_c = max_of(known(steady, &S::temperature_c));
  if (const auto swapped = known(steady, &S::swapped_pages); swapped.size() > 1) {
    summary.swapped_pages = static_cast<int64_t>(swapped.back() - swapped.front());
  }
  // Counted, not matched by process ID, which a container changes. The baseline was taken before
  // our own process began; in the steady state it is one of those listed.
  if (!run.timeline.empty()) summary.other_gpu_processes = run.timeline[0].gpu_process_count;
  if (const Number most = max_of(known(steady, &S::gpu_process_count))) {
    summary.other_gpu_processes = std::max<int64_t>(static_cast<int64_t>(*most) - 1, 0);
  }
  for (const S& sample : steady) add_reasons(summary, sample.throttle_reasons);
  for (const S& sample : run.timeline) {
    if (sample.power_mode) add_new(summary.power_modes, {*sample.power_mode});
  }
  return summary;
}

Number mean_power_w(const Samples& samples) {
  std::vector<double> times;
  std::vector<double> joules;
  size_t updates = 0;
  for (const TelemetrySample& sample : samples) {
    if (!sample.energy_j) continue;
    if (!joules.empty() && joules.back() != *sample.energy_j) ++updates;
    times.push_back(sample.at_s);
    joules.push_back(*sample.energy_j);
  }
  if (updates < min_energy_updates || times.back() - times.front() < min_energy_span_s) return {};
  // A fitted line, because the counter climbs in steps that the window's ends would cut.
  return slope(times, joules);
}

Energy energy_of(const Run& run, const Samples& steady, const Text& power_source) {
  if (!power_source) return {.unknown_reason = "no power sensor answers for this device"};
  const Number power_w = mean_power_w(steady);
  if (!power_w || !run.timing || !run.timing->inferences_per_s) {
    return {
        .source = power_source,
        .unknown_reason = "the run was too short for the power sensor; use --duration 2 or more"};
  }
  return {power_source, power_w, *power_w / *run.timing->inferences_per_s};
}

Number rise(const Samples& timeline, Number TelemetrySample::* field) {
  const Number peak = max_of(known(timeline, field));
  if (!peak || !(timeline[0].*field) || timeline.size() < 2) return {};
  return *peak - *(timeline[0].*field);
}

// The GPU tells only its total memory, so a process that came or left at any time spoils the rise.
// The first sample is from before our own process began.
bool had_gpu_alone(const Samples& timeline) {
  return !timeline.empty() && timeline[0].gpu_process_count.value_or(0) == 0 &&
         max_of(known(timeline, &TelemetrySample::gpu_process_count)).value_or(0) <= 1;
}

}  // namespace

void summarize_telemetry(Run& run, const Text& power_source, bool integrated_gpu) {
  const Samples steady = samples_in(run, steady_phase);
  run.telemetry = summarize(run, steady);
  run.energy = energy_of(run, steady, power_source);

  Samples own = run.timeline;
  if (const auto* other = find_in(run.phases, reference_phase, &Phase::name))
    std::erase_if(own, [&](const TelemetrySample& sample) { return sample.at_s > other->start_s; });
  Memory& memory = run.memory;
  memory.peak_rss_mb = std::max(memory.peak_rss_mb, max_of(known(own, &TelemetrySample::rss_mb)));
  if (had_gpu_alone(own)) memory.peak_gpu_mb = rise(own, &TelemetrySample::gpu_memory_mb);
  // An integrated GPU takes system memory that no process's RSS shows.
  if (integrated_gpu) memory.peak_system_rise_mb = rise(own, &TelemetrySample::system_memory_mb);
}

Number energy_per_unit(const Run& run, std::string_view phase, double units_per_s) {
  const Number power_w = mean_power_w(samples_in(run, phase));
  return power_w && run.energy.source && units_per_s > 0 ? *power_w / units_per_s : Number();
}

Number steady_rise(const Run& run, Number TelemetrySample::* field) {
  const Number most = max_of(known(samples_in(run, steady_phase), field));
  if (!most || !(run.timeline[0].*field)) return {};
  return *most - *(run.timeline[0].*field);
}

Energy combine_energy(const std::vector<const Run*>& runs) {
  double joules = 0;
  double seconds = 0;
  double count = 0;
  for (const Run* run : runs) {
    if (!run->energy.mean_power_w) return run->energy;
    const Timing& timing = run->timing.value();
    joules += *run->energy.mean_power_w * timing.duration_s.value();
    seconds += timing.duration_s.value();
    count += static_cast<double>(timing.count);
  }
  return {runs.at(0)->energy.source, joules / seconds, joules / count, {}};
}

Memory combine_memory(const std::vector<const Run*>& runs) {
  Memory memory;
  for (const auto field :
       {&Memory::peak_rss_mb, &Memory::peak_gpu_mb, &Memory::peak_system_rise_mb}) {
    for (const Run* run : runs) memory.*field = std::max(memory.*field, run->memory.*field);
  }
  return memory;
}

TelemetrySummary combine_telemetry(const std::vector<const Run*>& runs) {
  using T = TelemetrySummary;
  T all;
  for (const auto field : {&T::process_cpu_percent, &T::system_cpu_percent, &T::cpu_clock_mhz,
                           &T::gpu_load_percent, &T::gpu_clock_mhz, &T::memory_clock_mhz}) {
    all.*field = mean_of(known(runs, [&](const Run* run) { return run->telemetry.*field; }));
  }
  for (const Run* run : runs) {
    const T& one = run->telemetry;
    all.max_temperature_c = std::max(all.max_temperature_c, one.max_temperature_c);
    all.other_gpu_processes = std::max(all.other_gpu_processes, one.other_gpu_processes);
    if (one.swapped_pages) all.swapped_pages = all.swapped_pages.value_or(0) + *one.swapped_pages;
    add_new(all.power_modes, one.power_modes);
    add_reasons(all, one.throttle_reasons);
  }
  return all;
}

}  // namespace headroom
