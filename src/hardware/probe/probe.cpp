#include "hardware/probe/probe.h"

#include <thread>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/stats/descriptive.h"
#include "hardware/probe/cpu.h"
#include "hardware/probe/memory_and_calls.h"
#include "hardware/telemetry/host_sensor.h"
#include "hardware/telemetry/sampler.h"
#include "hardware/telemetry/summary.h"
#include "record/record.h"

namespace headroom {
namespace {

// Runs the load for about this long, and gives its TOPS; or nothing if it cannot.
using Load = std::function<Number(double seconds)>;

void sustain(const Load& load, const std::string& name, double duration_s,
             const DeviceSensors& device, Record& record, Progress& progress) {
  // The first call sets the load up, and must not heat the device.
  if (!load(1e-3)) return;
  HostSensor host{SystemFiles()};
  const int64_t origin_ns = now_ns();
  Sampler sampler(device.with(host), origin_ns);
  Sustained& sustained = record.probe->sustained.emplace(Sustained{name});
  double elapsed_s = 0;
  while (elapsed_s < duration_s && interrupting_signal() == 0) {
    // Short windows at first, where a power limit bites, and at most some 500 in all.
    const Number tops =
        load(std::min(std::max(0.02, elapsed_s / 4), std::max(0.1, duration_s / 500)));
    if (!tops) break;
    elapsed_s = to_seconds(now_ns() - origin_ns);
    sustained.at_s.push_back(elapsed_s);
    sustained.tops.push_back(*tops);
    progress.update("sustained load", elapsed_s / duration_s);
  }
  Run& run = record.runs.emplace_back(
      Run{.phases = {{steady_phase, 0, elapsed_s}}, .timeline = sampler.finish()});
  summarize_telemetry(run, device.power_source, false);
  run.memory = {};
  run.energy = {};
  record.telemetry = run.telemetry;
  throw_if_interrupted();
}

// Notes what others use while the probe rests. A Jetson tells only root who holds its GPU, so the
// load is read too. The GPU's reading lags behind work that has ended, so a high one is given time.
void watch_others(const DeviceSensors& sensors, Probe& probe) {
  HostSensor host{SystemFiles()};
  const int64_t origin_ns = now_ns();
  TelemetrySample sample;
  std::vector<double> loads;
  Number cpu_percent;
  for (int window = 0; window < 8; ++window) {
    loads.clear();
    for (int reading = 0; reading < 10; ++reading) {
      std::this_thread::sleep_for(std::chrono::milliseconds(25));
      sample = {.at_s = to_seconds(now_ns() - origin_ns)};
      for (Sensor* sensor : sensors.with(host)) sensor->read(sample);
      if (sample.gpu_load_percent) loads.push_back(*sample.gpu_load_percent);
      if (sample.system_cpu_percent) cpu_percent = sample.system_cpu_percent;
    }
    throw_if_interrupted();
    if (loads.empty() || mean(loads) < 5) break;
  }
  if (!loads.empty())
    probe.other_gpu_load_percent = std::max(probe.other_gpu_load_percent, Number(mean(loads)));
  probe.other_gpu_processes = std::max(probe.other_gpu_processes, sample.gpu_process_count);
  probe.other_cpu_percent = std::max(probe.other_cpu_percent, cpu_percent);
}

void probe_gpu(const ProbeRequest& request, const ProbedGpu& gpu, const DeviceSensors& sensors,
               Record& record, Progress& progress) {
  Probe& probe = *record.probe;
  const auto wants = [&](const char* part) { return request.parts.contains(part); };
  Progress silent;
  ProbeClient client(gpu.device, probe,
                     request.parts == std::set<std::string>{"sustained"} ? silent : progress);
  std::optional<ComputeProbe> compute;
  if (wants("compute") || wants("sustained") || !request.gemms.empty())
    compute.emplace(client, gpu.target, request.precisions, probe);
  // The host's memory is shared with whatever else runs, so it is measured early and late, and the
  // better figure stands.
  if (wants("memory")) probe_transfers(client, probe);
  if (wants("compute")) compute->measure_ladders();
  for (const Shape& shape : request.gemms) compute->time_shape(shape);
  if (wants("memory")) {
    // Root can override a mode's memory clock, so only the fastest mode's bandwidth is impossible.
    const PlatformDefinition* board = gpu.target.definition;
    probe_bandwidth(client, board != nullptr ? board->info.bandwidth_gb_per_s : Number(), probe);
  }
  if (wants("api")) probe_calls(client, probe);
  if (!probe.transfers.empty()) probe_transfers(client, probe);
  if (probe.cpu) keep_the_better(*probe.cpu, probe_cpu(progress));
  if (!wants("sustained")) return;

  auto work = compute->load_request();
  const Load load = [&](double seconds) -> Number {
    work.first["seconds"] = seconds;
    const auto reply = client.measure("sustained load", work.first);
    if (!reply) return {};
    const double tops = work.second / reply->at("ms").get<double>() / 1e9;
    compute->refuse_above_peak("fp16", "the sustained load", tops);
    return tops;
  };
  sustain(load,
          fmt::format("FP16 products of {} cubed in cuBLASLt", work.first["m"].get<int64_t>()),
          request.duration_s, sensors, record, progress);
}

}  // namespace

void run_probe(const ProbeRequest& request, const ProbedGpu* gpu, const std::string& no_gpu_reason,
               Record& record, Progress& progress) {
  Probe& probe = record.probe.emplace(Probe{gpu != nullptr ? to_string(gpu->device) : "cpu"});
  auto& gpu_info = record.context.value().gpu;
  const DeviceSensors sensors(SystemFiles(), gpu != nullptr ? &gpu->handle : nullptr,
                              gpu_info ? &*gpu_info : nullptr);
  if (request.parts.contains("cpu")) probe.cpu = probe_cpu(progress);
  if (request.parts.contains("api")) probe.baselines = host_baselines();
  if (gpu != nullptr) {
    if (record.device_state) probe.other_gpu_processes = record.device_state->gpu_process_count;
    watch_others(sensors, probe);
    probe_gpu(request, *gpu, sensors, record, progress);
    watch_others(sensors, probe);
    return;
  }
  for (const std::string part : {"compute", "memory", "api"}) {
    if (request.parts.contains(part)) probe.skipped.push_back({part, no_gpu_reason});
  }
  if (request.parts.contains("sustained")) {
    sustain(load_all_cores, "FP32 multiply-adds on all CPU cores", request.duration_s, sensors,
            record, progress);
  }
}

}  // namespace headroom
