#include "hardware/probe/cpu.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <barrier>
#include <cstring>
#include <future>
#include <numeric>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"
#include "hardware/platform/available_memory.h"
#include "hardware/platform/host.h"
#include "hardware/probe/cpu_kernels.h"

namespace headroom {
namespace {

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

struct Round {
  double rate = 0;
  // The share of the time in which the threads ran, and did not wait for their cores.
  double core_share = 0;
};

// A step that takes far longer than the others was off its core. Unlike the kernel's count of CPU
// time, this also shows what a hypervisor takes.
double seconds_lost(const std::vector<double>& step_seconds) {
  const double usual = median(step_seconds);
  double lost = 0;
  for (const double each : step_seconds) lost += each > 3 * usual + 3e-4 ? each - usual : 0;
  return lost;
}

// All the threads repeat `step`, which returns its amount, until the same moment. With a set amount
// for each instead, the slowest thread would decide the figure for all.
template <typename Step>
Round rate_together(const std::vector<int>& cpus, double seconds, const Step& step) {
  int64_t start_ns = 0;
  std::barrier together(std::ssize(cpus), [&]() noexcept { start_ns = now_ns(); });
  std::vector<double> shares(cpus.size());
  const auto rates = on_each(cpus, [&](size_t index) {
    std::vector<double> step_seconds;
    step_seconds.reserve(4096);
    together.arrive_and_wait();
    const int64_t woken_ns = now_ns();
    int64_t last_ns = woken_ns;
    double amount = 0;
    do {
      amount += step(index);
      const int64_t before_ns = std::exchange(last_ns, now_ns());
      step_seconds.push_back(to_seconds(last_ns - before_ns));
    } while (last_ns - start_ns < to_ns(seconds));
    const double elapsed = to_seconds(last_ns - start_ns);
    shares[index] = (to_seconds(last_ns - woken_ns) - seconds_lost(step_seconds)) / elapsed;
    return amount / elapsed;
  });
  return {sum_of(rates), mean(shares)};
}

// It takes further rounds while the best was disturbed, so that a passing load does not spoil it.
template <typename Step>
Round best_round(const std::vector<int>& cpus, const Step& step) {
  Round best;
  for (int count = 0; count < 12 || (count < 24 && best.core_share < 0.95); ++count) {
    throw_if_interrupted();
    if (const Round next = rate_together(cpus, 0.03, step); next.rate > best.rate) best = next;
  }
  return best;
}

double multiply_step(size_t /*thread*/) { return multiply_add(20'000); }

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
  static constexpr size_t part_words = mebibyte / sizeof(uint64_t);
  const size_t words = std::max<size_t>(1, total_bytes / cpus.size() / 2 / mebibyte) * part_words;
  std::vector<std::vector<uint64_t>> sources(cpus.size());
  std::vector<std::vector<uint64_t>> targets(cpus.size());
  // Each thread touches its own memory first, which puts it on that thread's side of the machine.
  on_each(cpus, [&](size_t index) {
    for (auto* buffer : {&sources[index], &targets[index]}) {
      buffer->reserve(words);
      prefer_huge_pages(buffer->data(), words * sizeof(uint64_t));
      buffer->resize(words);
      std::iota(buffer->begin(), buffer->end(), 0);
    }
    return 0;
  });
  // Each step takes the next part, so that none is met again while it is still in a cache.
  std::vector<size_t> steps(cpus.size());
  const auto next_part = [&](size_t index) { return steps[index]++ * part_words % words; };
  constexpr double step_bytes = 2.0 * sizeof(uint64_t) * part_words;
  const Round multiplying = best_round(cpus, multiply_step);
  const Round copying = best_round(cpus, [&](size_t index) {
    const size_t first = next_part(index);
    std::copy_n(sources[index].data() + first, part_words, targets[index].data() + first);
    return step_bytes;
  });
  const Round reading = best_round(cpus, [&](size_t index) {
    const size_t first = next_part(index);
    for (const auto* buffer : {&sources[index], &targets[index]})
      read_counting_words(std::span(*buffer).subspan(first, part_words), first);
    return step_bytes;
  });
  return {std::ssize(cpus), multiplying.rate / 1e9, reading.rate / 1e9, copying.rate / 1e9,
          std::min({multiplying.core_share, copying.core_share, reading.core_share})};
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
  const auto room = free_system_memory(SystemFiles());
  const double available_mb = room ? static_cast<double>(room->bytes) / 1e6 : 1000;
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
    (probe.*cores).core_share = std::max((probe.*cores).core_share, (again.*cores).core_share);
  }
}

double load_all_cores(double seconds) {
  return rate_together(usable_cpus(), seconds, multiply_step).rate / 1e12;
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
