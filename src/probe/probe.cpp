#include "probe/probe.h"

#include "core/clock.h"
#include "core/interrupt.h"
#include "probe/cpu.h"
#include "probe/memory_and_calls.h"
#include "telemetry/host_sensor.h"
#include "telemetry/sampler.h"
#include "telemetry/summary.h"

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

void probe_gpu(const ProbeRequest& request, const ProbedGpu& gpu, const DeviceSensors& sensors,
               Record& record, Progress& progress) {
  Probe& probe = *record.probe;
  const auto wants = [&](const char* part) { return request.parts.contains(part); };
  Progress silent;
  GpuLink link(gpu.device, probe,
               request.parts == std::set<std::string>{"sustained"} ? silent : progress);
  std::optional<ComputeProbe> compute;
  if (wants("compute") || wants("sustained") || !request.gemms.empty())
    compute.emplace(link, gpu.target, request.precisions, probe);
  // The host's memory is shared with whatever else runs, so it is measured early and late, and the
  // better figure stands.
  if (wants("memory")) probe_transfers(link, probe);
  if (wants("compute")) compute->climb_ladders();
  for (const Shape& shape : request.gemms) compute->time_shape(shape);
  if (wants("memory"))
    probe_bandwidth(link, gpu.target.platform ? gpu.target.platform->bandwidth_gb_per_s : Number(),
                    probe);
  if (wants("api")) probe_calls(link, probe);
  if (!probe.transfers.empty()) probe_transfers(link, probe);
  if (probe.cpu) keep_the_better(*probe.cpu, probe_cpu(progress));
  if (!wants("sustained")) return;

  auto work = compute->load_request();
  const Load load = [&](double seconds) -> Number {
    work.first["seconds"] = seconds;
    const auto reply = link.measure("sustained load", work.first);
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
    probe_gpu(request, *gpu, sensors, record, progress);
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
