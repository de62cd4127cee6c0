#include <dlfcn.h>
#include <unistd.h>

#include <cmath>

#include "api/boundary.h"
#include "app/run/run.h"
#include "base/clock.h"
#include "hardware/telemetry/host_sensor.h"
#include "hardware/telemetry/summary.h"
#include "measure/stopping.h"
#include "measure/summary.h"
#include "optimize/machine.h"
#include "record/serialize.h"
#include "runtime/device_scope.h"

namespace headroom::api {
namespace {

constexpr double warm_up_window_s = 0.1;
constexpr double warm_up_limit_s = 10;

using Contexts = std::vector<HeadroomContext>;

// A program that has not loaded the driver uses no GPU, and is not made to.
Contexts contexts_in_use() {
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr) return {};
  Contexts contexts(HEADROOM_MAX_CONTEXTS);
  int32_t count = 0;
  call_plugin(cuda_guest_api().list_contexts, contexts.data(), &count);
  contexts.resize(count);
  return contexts;
}

class Callable final : public Workload {
 public:
  Callable(const std::function<void()>& work, bool waits_for_gpus)
      : work_(work), waits_for_gpus_(waits_for_gpus) {
    find_contexts();
  }

  void run() override {
    work_();
    if (!contexts_.empty()) wait();
  }

  // Returns whether there are any that earlier runs did not wait for.
  bool find_contexts() {
    if (!waits_for_gpus_) return false;
    const Contexts before = std::exchange(contexts_, with_public_errors(contexts_in_use));
    wait();
    return any_of(contexts_, [&](const HeadroomContext& context) {
      return !contains(before, context.handle, &HeadroomContext::handle);
    });
  }
  const Contexts& contexts() const { return contexts_; }

 private:
  void wait() const {
    with_public_errors([&] {
      for (const HeadroomContext& context : contexts_)
        call_plugin(cuda_guest_api().synchronize, context.handle);
    });
  }

  const std::function<void()>& work_;
  bool waits_for_gpus_;
  Contexts contexts_;
};

// The work's memory is on the GPU before the first reading, so a rise of the total would miss it.
class OwnGpuMemory final : public Sensor {
 public:
  // With no GPU, or none that NVML knows, the peak stays unknown.
  explicit OwnGpuMemory(const HeadroomGpu* gpu) {
    void* monitor = nullptr;
    HeadroomError ignored;
    if (gpu != nullptr && cuda_api().open_monitor(gpu, &monitor, &ignored) == HEADROOM_OK)
      monitor_ = {monitor, cuda_api().close_monitor};
  }

  void read(TelemetrySample& /*sample*/) override {
    const double bytes = monitor_ ? cuda_guest_api().own_memory(monitor_.get()) : NAN;
    if (!std::isnan(bytes)) peak_mb = std::max<Number>(peak_mb, bytes / 1e6);
  }

  Number peak_mb;

 private:
  std::shared_ptr<void> monitor_;
};

// Describes the machine, and reads its sensors while the work is timed.
class Observation {
 public:
  Observation(Device device, const Contexts& contexts, headroom::Record& record)
      : gpu_(describe_machine(default_block(platform_types()[0]).parameters, device, {}, record,
                              silent_)),
        sensors_(SystemFiles(), gpu_ ? &*gpu_ : nullptr, gpu_ ? &*record.context->gpu : nullptr),
        own_memory_(gpu_ && contains(contexts, device.index, &HeadroomContext::device) ? &*gpu_
                                                                                       : nullptr) {
    host_.watch(getpid());
    std::vector<Sensor*> all = sensors_.with(host_);
    all.push_back(&own_memory_);
    sampler_.emplace(all, origin_ns);
  }

  bool has_power_sensor() const { return sensors_.power_source.has_value(); }

  // The run has its phases and its timing already.
  void complete(Run& run) {
    run.timeline = sampler_->finish();
    summarize_telemetry(run, sensors_.power_source, gpu_ && gpu_->integrated != 0);
    run.memory.peak_gpu_mb = own_memory_.peak_mb;
    // The work's own memory was taken before the first reading.
    run.memory.peak_system_rise_mb.reset();
  }

  const int64_t origin_ns = now_ns();

 private:
  Progress silent_;
  std::optional<HeadroomGpu> gpu_;
  DeviceSensors sensors_;
  HostSensor host_{SystemFiles()};
  OwnGpuMemory own_memory_;
  std::optional<Sampler> sampler_;
};

void check_options(const BenchmarkOptions& options) {
  const auto is_a_time = [](double seconds) { return seconds >= 0 && seconds <= 1e7; };
  if (options.iterations.value_or(1) < 1) throw InputError("iterations must be at least 1");
  if (options.duration_s == 0.0 || !is_a_time(options.duration_s.value_or(1)))
    throw InputError("the duration must be above 0 seconds, and at most 1e7");
  if (!is_a_time(options.warm_up_s.value_or(0)))
    throw InputError("the warm-up must be from 0 to 1e7 seconds");
}

headroom::Record measure(Callable& callable, const BenchmarkOptions& options,
                         std::optional<Device> device) {
  headroom::Record record{.kind = "callable", .name = options.name};
  const Contexts& contexts = callable.contexts();
  if (!device)
    device = contexts.empty() ? Device() : Device{Device::Kind::cuda, contexts[0].device};
  const auto observation =
      with_public_errors([&] { return std::make_unique<Observation>(*device, contexts, record); });
  const auto seconds = [&] { return to_seconds(now_ns() - observation->origin_ns); };

  Run& run = record.runs.emplace_back();
  const double start_s = seconds();
  const WarmUp warmed = options.warm_up_s ? warm_up_for(callable, to_ns(*options.warm_up_s))
                                          : warm_up_until_stable(callable, to_ns(warm_up_window_s),
                                                                 to_ns(warm_up_limit_s));
  run.startup.warm_up_ms = to_ms(warmed.duration_ns);
  run.startup.warm_up_count = warmed.count;
  run.startup.warm_up_settled = warmed.settled;
  LimitRule rule(
      {options.iterations, options.duration_s, observation->has_power_sensor() ? 2.0 : 1.0});
  const auto log = SampleLog::make();
  const double steady_s = seconds();
  time_back_to_back(callable, rule, *log);
  run.phases = {{"warm-up", start_s, steady_s}, {steady_phase, steady_s, seconds()}};

  const Latencies latencies = latencies_in({log.get(), 1});
  run.timing = summarize({.scope = "callable", .stop_reason = rule.reason()}, {&latencies});
  run.samples = samples_to_keep(latencies, observation->origin_ns);
  observation->complete(run);
  return record;
}

}  // namespace

Record benchmark(const std::function<void()>& work, const BenchmarkOptions& options) {
  const std::optional<Device> device = with_public_errors([&] {
    check_options(options);
    return options.device.empty() ? std::nullopt : std::optional(parse_device(options.device));
  });
  // Linux then forgets the peak of whatever the program did before.
  std::ofstream("/proc/self/clear_refs") << 5;
  const Number peak_before_mb = peak_rss_mb(0);
  Callable callable(work, !device || device->is_cuda());
  const int64_t start_ns = now_ns();
  callable.run();
  callable.find_contexts();
  const double first_run_ms = to_ms(now_ns() - start_ns);

  Outcome outcome;
  // Work that opens a GPU late has been timed without waiting for it.
  do {
    outcome.record = measure(callable, options, device);
  } while (callable.find_contexts());

  return Record::parse(with_public_errors([&] {
    headroom::Record& record = outcome.record;
    Run& run = record.runs[0];
    run.startup.first_run_ms = first_run_ms;
    if (const Number peak_mb = peak_rss_mb(0); peak_mb > peak_before_mb)
      run.memory.peak_rss_mb = std::max(run.memory.peak_rss_mb, peak_mb);
    record.startup = run.startup;
    record.timing = run.timing;
    record.memory = run.memory;
    record.energy = run.energy;
    record.telemetry = run.telemetry;
    judge_record({}, outcome);
    return record_text(record);
  }));
}

}  // namespace headroom::api
