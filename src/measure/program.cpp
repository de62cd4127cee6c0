#include "measure/program.h"

#include <unistd.h>

#include <csignal>
#include <future>

#include "base/child_process.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/plugin.h"
#include "base/stats/descriptive.h"
#include "base/text.h"
#include "hardware/telemetry/host_sensor.h"
#include "hardware/telemetry/summary.h"
#include "measure/device_lock.h"
#include "measure/piped_input.h"
#include "measure/profile.h"
#include "measure/summary.h"
#include "measure/trace_summary.h"

namespace headroom {
namespace {

// For a program to save its work in, once it has been asked to end.
constexpr double grace_s = 5;

struct Execution {
  Run run;
  Latencies latencies;
  ChildExit exit;
  Text cuda_version;
  std::optional<Error> failure;
};

// The CUDA that a program was built for shows in the name of the runtime that it has loaded.
Text loaded_cuda(pid_t process) {
  const std::string maps = SystemFiles().text(fmt::format("/proc/{}/maps", process)).value_or("");
  constexpr std::string_view name = "/libcudart.so.";
  const size_t at = maps.find(name);
  if (at == std::string::npos) return {};
  return maps.substr(at + name.size(), maps.find_first_of(" \n", at) - at - name.size());
}

class Launcher {
 public:
  Launcher(const ProgramJob& job, const HeadroomGpu* gpu, Record& record)
      : job_(job),
        is_integrated_(gpu != nullptr && gpu->integrated != 0),
        sensors_(SystemFiles(), gpu, gpu != nullptr ? &record.context->gpu.value() : nullptr),
        input_start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

  Execution execute(Texts environment) const {
    // Its parent holds the device's lock, for which a Headroom inside it would wait for ever.
    environment.push_back("HEADROOM_LOCK_DIR=" + locks_.path().string());
    // If the input is a file, every run reads all of it.
    if (input_start_ >= 0) lseek(STDIN_FILENO, input_start_, SEEK_SET);
    HostSensor host{SystemFiles()};
    const int64_t origin_ns = now_ns();
    Sampler sampler(sensors_.with(host), origin_ns);
    Execution execution;
    const int64_t start_ns = now_ns();
    ChildProcess child(job_.arguments, {STDIN_FILENO, job_.output_fd, STDERR_FILENO}, environment);
    host.watch(child.pid());
    const int64_t wall_ns = watch(child, start_ns, execution) - start_ns;
    execution.exit = child.wait();
    if (!execution.failure && interrupting_signal() != 0)
      execution.failure = Error(ExitCode::interrupted, "interrupted");
    if (!execution.failure && !execution.exit.succeeded())
      execution.failure = MachineError("{} {}", job_.arguments[0], describe(execution.exit));

    execution.latencies = {{{start_ns, wall_ns}}, 1, 1, wall_ns, wall_ns, wall_ns, 0, wall_ns};
    Run& run = execution.run;
    run.timeline = sampler.finish();
    run.phases = {{steady_phase, to_seconds(start_ns - origin_ns),
                   to_seconds(start_ns + wall_ns - origin_ns)}};
    run.timing = summarize({"program"}, {&execution.latencies});
    run.samples = samples_to_keep(execution.latencies, origin_ns);
    // The kernel's figure starts at that of the parent, so only the samples know of a lower one.
    if (execution.exit.peak_rss_mb > peak_rss_mb(0))
      run.memory.peak_rss_mb = execution.exit.peak_rss_mb;
    // It may start any number of processes, so only those that were there before it are others'.
    for (TelemetrySample& sample : std::span(run.timeline).subspan(1))
      sample.gpu_process_count.reset();
    summarize_telemetry(run, sensors_.power_source, is_integrated_);
    if (!run.energy.mean_power_w && sensors_.power_source)
      run.energy.unknown_reason = "the program ended too soon for the power sensor";
    run.phases[0].name = "program";
    // Its children's time counts too, which the samples leave out.
    run.telemetry.process_cpu_percent =
        100 * (execution.exit.user_s + execution.exit.system_s) / to_seconds(wall_ns);
    return execution;
  }

 private:
  // Returns when it ended. A thread does nothing but wait for that, so the time is exact.
  int64_t watch(const ChildProcess& child, int64_t start_ns, Execution& execution) const {
    auto end_ns = std::async(std::launch::async, [&] {
      child.wait_without_reaping();
      return now_ns();
    });
    int64_t asked_ns = 0;
    while (end_ns.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
      if (!execution.cuda_version) execution.cuda_version = loaded_cuda(child.pid());
      const bool timed_out = job_.timeout_s && to_seconds(now_ns() - start_ns) > *job_.timeout_s;
      if (asked_ns == 0 && (timed_out || interrupting_signal() != 0)) {
        if (timed_out)
          execution.failure = MachineError("{} was stopped at the timeout of {} s",
                                           job_.arguments[0], *job_.timeout_s);
        asked_ns = now_ns();
        kill(child.pid(), SIGTERM);
      }
      if (asked_ns != 0 && to_seconds(now_ns() - asked_ns) > grace_s) kill(child.pid(), SIGKILL);
    }
    return end_ns.get();
  }

  const ProgramJob& job_;
  bool is_integrated_;
  DeviceSensors sensors_;
  TemporaryFolder locks_;
  off_t input_start_;
};

void combine(const ProgramJob& job, std::vector<Execution>& executions, Record& record) {
  std::vector<const Run*> runs;
  std::vector<const Latencies*> latencies;
  std::vector<double> wall_s;
  Program& program = record.program.value();
  program.user_s = program.system_s = 0;
  for (const Execution& execution : executions) {
    // A run that failed stopped early, and would pass for a fast one.
    if (execution.failure && executions.size() > 1) continue;
    runs.push_back(&execution.run);
    latencies.push_back(&execution.latencies);
    wall_s.push_back(to_seconds(execution.latencies.sum_ns));
    *program.user_s += execution.exit.user_s;
    *program.system_s += execution.exit.system_s;
  }
  *program.user_s /= static_cast<double>(runs.size());
  *program.system_s /= static_cast<double>(runs.size());
  program.wall_s = median(wall_s);
  const Execution& last = executions.back();
  if (last.exit.signal == 0) program.exit_code = last.exit.code;
  if (job.media_s && !executions[0].failure)
    program.real_time_factor = *program.wall_s / *job.media_s;
  record.timing = summarize({"program"}, latencies);
  record.memory = combine_memory(runs);
  record.energy = combine_energy(runs);
  record.telemetry = combine_telemetry(runs);
  for (const Run* run : runs) record.runs.push_back(*run);
  if (const Text cuda = executions[0].cuda_version)
    record.device_state->software.push_back({"the program's CUDA runtime", *cuda, cuda});
}

std::string profile(const Launcher& launcher, Record& record) {
  Profile& profile = record.profile.emplace();
  const fs::path plugin = find_plugin("cupti");
  if (plugin.empty()) {
    profile.missing.emplace_back(no_cupti_plugin);
    return trace_json({});
  }
  const TemporaryFolder folder;
  const Execution execution =
      launcher.execute({"CUDA_INJECTION64_PATH=" + plugin.string(),
                        HEADROOM_TRACE_FOLDER_VARIABLE "=" + folder.path().string()});
  const Recording trace = read_trace(folder.path());
  summarize_gpu(trace, record);
  if (execution.failure)
    profile.missing.push_back(
        fmt::format("The profiled run did not finish: {}.", execution.failure->what()));
  if (trace.processes.empty())
    profile.missing.emplace_back("The program never started CUDA, so it has no kernels.");
  return trace_json(trace.processes);
}

}  // namespace

ProgramResult run_program(const ProgramJob& job, const HeadroomGpu* gpu, Record& record,
                          Progress& progress) {
  const DeviceLock lock(gpu, record.name, progress, true);
  const Launcher launcher(job, gpu, record);
  std::vector<Execution> executions;
  ProgramResult result;
  const PipedInput before = PipedInput::now();
  const auto refuse_used_input = [&] {
    const PipedInput after = PipedInput::now();
    if (!result.failure && after != before && after.waiting_bytes <= before.waiting_bytes)
      result.failure =
          InputError("the first run has used up the piped input; give it as a file, with <");
  };
  while (std::ssize(executions) < job.repeats && !result.failure) {
    if (job.repeats > 1)
      progress.note(
          fmt::format("{}: run {} of {}", record.name, executions.size() + 1, job.repeats));
    result.failure = executions.emplace_back(launcher.execute({})).failure;
    if (executions.size() == 1 && (job.repeats > 1 || job.profile)) refuse_used_input();
  }
  combine(job, executions, record);
  // A program that runs until it is stopped is profiled for as long again.
  if (job.profile && interrupting_signal() == 0 && (!result.failure || job.timeout_s)) {
    progress.note(record.name + ": once more, with the profiler");
    result.trace = profile(launcher, record);
  }
  if (!result.failure && interrupting_signal() != 0)
    result.failure = Error(ExitCode::interrupted, "interrupted while profiling");
  return result;
}

}  // namespace headroom
