#include "probe/cpu.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <barrier>
#include <cstring>
#include <future>
#include <numeric>

#include "core/clock.h"
#include "core/interrupt.h"
#include "platform/host.h"
#include "probe/cpu_kernels.h"
#include "stats/descriptive.h"
#include "stats/intervals.h"

namespace headroom {
namespace {

constexpr int rounds_at_a_time = 200'000;

template <typename Work>
double seconds_of(const Work& work) {
  const int64_t start = now_ns();
  work();
  return to_seconds(now_ns() - start);
}

// Calls `work` with its index on a thread for each of these CPUs, and returns what each gave.
template <typename Work>
std::vector<double> on_each(const std::vector<int>& cpus, const Work& work) {
  std::vector<std::future<double>> threads;
  for (size_t index = 0; index < cpus.size(); ++index) {
    threads.push_back(std::async(std::launch::async, [&, index] {
      cpu_set_t only{};
      CPU_SET(cpus[index], &only);
      sched_setaffinity(0, sizeof only, &only);
      return static_cast<double>(work(index));
    }));
  }
  std::vector<double> results;
  for (auto& thread : threads) results.push_back(thread.get());
  return results;
}

// The best of several rounds in which all the threads work at once. `work` returns its amount.
template <typename Work>
double best_rate(const std::vector<int>& cpus, double seconds, const Work& work) {
  const int64_t end_ns = now_ns() + to_ns(seconds);
  double best = 0;
  for (int round = 0; round < 3 || now_ns() < end_ns; ++round) {
    throw_if_interrupted();
    std::vector<int64_t> starts(cpus.size());
    std::vector<int64_t> ends(cpus.size());
    std::barrier together(std::ssize(cpus));
    const auto amounts = on_each(cpus, [&](size_t index) {
      together.arrive_and_wait();
      starts[index] = now_ns();
      const double amount = work(index);
      ends[index] = now_ns();
      return amount;
    });
    best = std::max(best, std::accumulate(amounts.begin(), amounts.end(), 0.0) /
                              to_seconds(std::ranges::max(ends) - std::ranges::min(starts)));
  }
  return best;
}

double multiply_for(double seconds) {
  double operations = 0;
  for (const int64_t end_ns = now_ns() + to_ns(seconds); now_ns() < end_ns;)
    operations += multiply_add(rounds_at_a_time);
  return operations;
}

CoreClock measure_clock(int cpu, double seconds) {
  static constexpr int64_t cycles = 1'000'000;
  CoreClock clock{cpu};
  on_each({cpu}, [&](size_t) {
    for (const int64_t end_ns = now_ns() + to_ns(seconds); now_ns() < end_ns;) {
      clock.measured_mhz =
          std::max(clock.measured_mhz, cycles / seconds_of([] { spend_cycles(cycles); }) / 1e6);
    }
    // Asked while the core is still busy, or the governor would have lowered it.
    clock.reported_mhz = SystemFiles().number(
        fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq", cpu), 1e-3);
    return 0;
  });
  return clock;
}

// Small pages lie wherever the kernel finds them, which makes one run differ from the next.
void prefer_huge_pages(void* memory, size_t bytes) {
  constexpr size_t huge = 2 * mebibyte;
  if (std::align(huge, huge, memory, bytes) != nullptr)
    madvise(memory, bytes / huge * huge, MADV_HUGEPAGE);
}

CpuRates measure_rates(const std::vector<int>& cpus, size_t total_bytes) {
  const size_t words = total_bytes / cpus.size() / 128 * 8;
  std::vector<std::vector<uint64_t>> sources(cpus.size());
  std::vector<std::vector<uint64_t>> targets(cpus.size());
  // Each thread touches its own memory first, which puts it on that thread's side of the machine.
  on_each(cpus, [&](size_t index) {
    for (auto* buffer : {&sources[index], &targets[index]}) {
      buffer->reserve(words);
      prefer_huge_pages(buffer->data(), words * sizeof(uint64_t));
      buffer->resize(words);
    }
    std::iota(sources[index].begin(), sources[index].end(), 0);
    return 0;
  });
  const double both = 16 * static_cast<double>(words);
  CpuRates rates{std::ssize(cpus)};
  rates.gflops = best_rate(cpus, 0.25, [](size_t) { return multiply_for(0.02); }) / 1e9;
  rates.copy_gb_per_s = best_rate(cpus, 0.4,
                                  [&](size_t index) {
                                    std::ranges::copy(sources[index], targets[index].begin());
                                    return both;
                                  }) /
                        1e9;
  rates.read_gb_per_s = best_rate(cpus, 0.4,
                                  [&](size_t index) {
                                    read_counting_words(sources[index]);
                                    read_counting_words(targets[index]);
                                    return both;
                                  }) /
                        1e9;
  return rates;
}

template <typename Work>
CallLatency time_calls(const char* name, int count, const Work& work) {
  std::vector<double> microseconds(count);
  for (double& each : microseconds) each = 1e6 * seconds_of(work);
  return summarize_calls(name, microseconds);
}

}  // namespace

CpuProbe probe_cpu(Progress& progress) {
  const std::vector<int> cpus = usable_cpus();
  CpuProbe probe{vector_instructions()};
  for (const int cpu : cpus) {
    throw_if_interrupted();
    progress.update("cpu: clocks", {});
    probe.clocks.push_back(
        measure_clock(cpu, std::clamp(1.0 / static_cast<double>(cpus.size()), 0.03, 0.15)));
  }
  // Far past the caches, and well within a small board's memory.
  const double available_mb =
      number_field(SystemFiles().text("/proc/meminfo"), "MemAvailable", kib_to_mb).value_or(1000);
  const auto bytes = static_cast<size_t>(1e6 * std::min(available_mb / 8, 1024.0));
  const auto fastest =
      static_cast<int>(std::ranges::max(probe.clocks, {}, &CoreClock::measured_mhz).cpu);
  progress.update("cpu: one core", {});
  probe.one_core = measure_rates({fastest}, bytes);
  progress.update("cpu: all cores", {});
  probe.all_cores = measure_rates(cpus, bytes);
  return probe;
}

void keep_the_better(CpuProbe& probe, const CpuProbe& again) {
  for (const auto cores : {&CpuProbe::one_core, &CpuProbe::all_cores}) {
    for (const auto rate :
         {&CpuRates::gflops, &CpuRates::read_gb_per_s, &CpuRates::copy_gb_per_s}) {
      probe.*cores.*rate = std::max(probe.*cores.*rate, again.*cores.*rate);
    }
  }
}

double load_all_cores(double seconds) {
  return best_rate(usable_cpus(), 0, [&](size_t) { return multiply_for(seconds / 3); }) / 1e12;
}

std::vector<CallLatency> host_baselines() {
  constexpr size_t bytes = 2 * mebibyte;
  constexpr int calls_at_a_time = 20;  // One is too short for the clock.
  std::vector<double> system_calls(2000);
  for (double& each : system_calls) {
    each = 1e6 / calls_at_a_time * seconds_of([] {
             for (int call = 0; call < calls_at_a_time; ++call) syscall(SYS_getppid);
           });
  }
  std::vector<CallLatency> baselines = {
      time_calls("10,000 additions", 2000, [] { spend_cycles(10'000); }),
      summarize_calls("system call", system_calls), time_calls("getting cleared pages", 400, [] {
        void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (pages == MAP_FAILED) throw std::bad_alloc();
        munmap(pages, bytes);
      })};
  baselines.back().size_mb = bytes / 1e6;
  return baselines;
}

CallLatency summarize_calls(std::string name, std::vector<double> microseconds) {
  CallLatency latency{.name = std::move(name), .count = std::ssize(microseconds)};
  const Series series(std::move(microseconds));
  for (const auto& [fraction, field] :
       {std::pair(0.5, &latency.p50_us), {0.9, &latency.p90_us}, {0.99, &latency.p99_us}}) {
    if (const auto estimate = series.quantile(fraction)) *field = estimate->value;
  }
  latency.max_us = series.sorted().back();
  return latency;
}

}  // namespace headroom
