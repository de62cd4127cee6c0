#include "app/run/device.h"

#include "analysis/explain/findings.h"
#include "base/secrets.h"
#include "hardware/doctor/inspect.h"
#include "hardware/platform/gpu.h"
#include "hardware/platform/host.h"
#include "hardware/probe/ceiling.h"
#include "hardware/software/checkup.h"
#include "hardware/telemetry/nvml_sensor.h"
#include "measure/device_lock.h"

namespace headroom {
namespace {

Record describe_machine(const char* kind, const SystemFiles& files, const HeadroomGpu* gpu,
                        const Catalog& catalog) {
  Record record{.kind = kind};
  Context& context = record.context.emplace(describe_host(files));
  if (gpu != nullptr) context.gpu = gpu_info(*gpu);
  if (const PlatformDefinition* host = detect_platform(catalog, files, context.gpu))
    record.platform = host_platform(*host, files, context.gpu);
  record.device_state = inspect(files, catalog, record.platform, context.gpu);
  if (const auto nvml = gpu != nullptr ? NvmlSensor::open(*gpu, false) : nullptr) {
    TelemetrySample reading;
    nvml->read(reading);
    nvml->describe(*context.gpu);
    add_gpu_reading(reading, *record.device_state);
  }
  record.name = context.gpu ? context.gpu->name
                            : context.board.value_or(context.cpu.value_or("This machine"));
  if (record.platform) record.name = record.platform->display_name;
  return record;
}

}  // namespace

Outcome probe_machine(const ProbeRequest& request, std::optional<Device> device,
                      const Catalog& catalog, Progress& progress) {
  const bool needs_gpu = !request.gemms.empty() ||
                         !(request.parts.contains("cpu") || request.parts.contains("sustained"));
  const bool wants_gpu =
      request.parts != std::set<std::string>{"cpu"} || !request.gemms.empty() || device;
  std::optional<ProbedGpu> gpu;
  std::string no_gpu_reason = "the CPU was asked for";
  if (const Device chosen = device.value_or(Device{Device::Kind::cuda});
      chosen.is_cuda() && wants_gpu) {
    try {
      gpu = ProbedGpu{chosen, find_gpu(chosen), {}};
    } catch (const Error& error) {
      if (device || needs_gpu) throw;
      no_gpu_reason = error.what();
    }
  } else if (needs_gpu) {
    throw InputError("only the parts cpu and sustained can run on the CPU");
  }
  const HeadroomGpu* handle = gpu ? &gpu->handle : nullptr;
  const DeviceLock lock(handle, "probe", progress, true);
  const SystemFiles files;
  Outcome outcome{describe_machine("probe", files, handle, catalog), {}};
  Record& record = outcome.record;
  if (gpu)
    gpu->target = {*record.context->gpu, detect_platform(catalog, files, record.context->gpu),
                   record.platform};

  try {
    run_probe(request, gpu ? &*gpu : nullptr, no_gpu_reason, record, progress);
  } catch (const Error& error) {
    if (error.code() != ExitCode::interrupted) throw;
    outcome.failure = error;
  }
  judge_record({}, outcome);
  try {
    // Beside another program, or under heat, the figures are too low to be a ceiling.
    const auto found = [&](const char* id) { return contains(record.findings, id, &Finding::id); };
    const bool is_hot = found("thermal-throttling");
    const bool gpu_is_shared =
        found("other-gpu-user") || (gpu && gpu->handle.integrated != 0 && found("cpu-contention"));
    if (gpu && !gpu_is_shared && !is_hot) remember_ceiling(record, handle);
    if (!found("cpu-contention") && !is_hot) remember_ceiling(record, nullptr);
  } catch (const Error& error) {
    progress.note(fmt::format("The probe is not remembered: {}", error.what()));
  }
  return outcome;
}

Outcome time_program(const ProgramJob& job, const std::string& name, std::optional<Device> device,
                     const Catalog& catalog, Progress& progress) {
  std::optional<HeadroomGpu> gpu;
  if (device ? device->is_cuda() : gpu_if_present().has_value())
    gpu = find_gpu(device.value_or(Device{Device::Kind::cuda}));
  const HeadroomGpu* handle = gpu ? &*gpu : nullptr;
  Record record = describe_machine("program", SystemFiles(), handle, catalog);
  record.name = name;
  record.program = Program{.media_s = job.media_s};
  record.program->arguments = redact_command(job.arguments);
  ProgramResult result = run_program(job, handle, record, progress);
  return {std::move(record), std::move(result.failure), std::move(result.trace)};
}

Record examine_machine(const SystemFiles& files, Device gpu, const Catalog& catalog) {
  const bool is_live = files.root() == "/";
  std::optional<HeadroomGpu> handle;
  if (is_live && gpu.is_cuda() && gpu_if_present(gpu.index)) handle = find_gpu(gpu);
  Record record = describe_machine("doctor", files, handle ? &*handle : nullptr, catalog);
  if (!is_live) {
    // These come from the running kernel, not from the tree.
    record.context->kernel = record.context->architecture = std::nullopt;
    record.context->cpu_count = record.device_state->cores_online;
  }
  check_software(files, record.context->gpu, record.device_state.value());
  record.findings = find_all(record);
  return record;
}

}  // namespace headroom
