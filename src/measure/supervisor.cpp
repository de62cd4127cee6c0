#include "measure/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/child_process.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/mapping.h"
#include "base/output_tail.h"
#include "hardware/telemetry/host_sensor.h"
#include "hardware/telemetry/summary.h"
#include "record/units.h"

namespace headroom {
namespace {

Number kills_for_memory() { return number_field(SystemFiles().text("/proc/vmstat"), "oom_kill"); }

class Supervisor {
 public:
  Supervisor(const Job& job, std::string label, Progress& progress)
      : job_(job),
        label_(std::move(label)),
        progress_(progress),
        samples_file_(
            make_memory_file((job.benchmark.get<size_t>("streams") + 1) * sizeof(SampleLog))),
        samples_(Mapping::shared(samples_file_.get())) {}

  Trial run(const DeviceSensors& device, bool integrated_gpu) {
    Sampler sampler(device.with(host_), origin_ns_);

    ChildProcess child = start();
    host_.watch(child.pid());
    watch(child);
    if (!trial_.run.phases.empty()) close_phase(now_ns());
    trial_.run.timeline = sampler.finish();
    conclude(device.power_source, integrated_gpu);
    return std::move(trial_);
  }

 private:
  std::span<const SampleLog> logs() const { return all_logs().first(all_logs().size() - 1); }
  std::span<const SampleLog> all_logs() const {
    return {reinterpret_cast<const SampleLog*>(samples_.bytes().data()),
            samples_.bytes().size() / sizeof(SampleLog)};
  }

  ChildProcess start() {
    const FileDescriptor job_file = make_memory_file(0);
    write_all(job_file.get(), "the job", encode(job_));
    lseek(job_file.get(), 0, SEEK_SET);
    Pipe events = make_pipe();
    events_ = std::move(events.read_end);
    fcntl(events_.get(), F_SETFL, O_NONBLOCK);
    const int noise = output_.write_end();
    return {{own_executable(), worker_argument},
            {job_file.get(), noise, noise, events.write_end.get(), samples_file_.get()}};
  }

  void watch(ChildProcess& child) {
    const Number timeout_s = job_.benchmark.find<double>("timeout");
    const Number kills_before = kills_for_memory();
    while (listen() && !ended_ && !child.poll()) {
      if (interrupting_signal() != 0) {
        trial_.failure = Error(ExitCode::interrupted, "interrupted during " + activity());
      } else if (timeout_s && to_seconds(now_ns() - origin_ns_) > *timeout_s) {
        trial_.failure =
            MachineError("stopped at the timeout of {} s, during {}", *timeout_s, activity());
      }
      if (trial_.failure) break;
      show_progress();
    }
    // One that has said its last word is only freeing memory; one that closed its pipe is dying.
    if (trial_.failure) child.kill();
    const ChildExit exit = child.wait();
    listen();
    if (!ended_ && !trial_.failure)
      trial_.failure = describe_death(exit, kills_for_memory() > kills_before);
  }

  // Waits a moment for news. False once there can be no more.
  bool listen() {
    std::array<pollfd, 2> pipes = {{{events_.get(), POLLIN, 0}, {output_.read_end(), POLLIN, 0}}};
    poll(pipes.data(), pipes.size(), 100);
    output_.read();

    const bool open = drain(events_, pending_);
    for (size_t end = 0; (end = pending_.find('\n')) != std::string::npos;
         pending_.erase(0, end + 1)) {
      handle(decode_event(std::string_view(pending_).substr(0, end)));
    }
    return open;
  }

  void handle(WorkerEvent event) {
    auto& phases = trial_.run.phases;
    if (event.phase && (phases.empty() || phases.back().name != *event.phase)) {
      if (!phases.empty()) close_phase(event.at_ns);
      phases.push_back({*event.phase, to_seconds(event.at_ns - origin_ns_), 0});
    }
    if (event.fraction) fraction_ = event.fraction;
    if (event.process) host_.watch(static_cast<pid_t>(*event.process));
    if (event.record) trial_.reported = std::move(*event.record);
    if (!event.exit_code) return;
    ended_ = true;
    if (*event.exit_code != 0)
      trial_.failure = Error(static_cast<ExitCode>(*event.exit_code), event.error);
  }

  void close_phase(int64_t at_ns) {
    trial_.run.phases.back().end_s = to_seconds(at_ns - origin_ns_);
  }

  std::string activity() const {
    return trial_.run.phases.empty() ? "start-up" : trial_.run.phases.back().name;
  }

  void show_progress() {
    if (activity() != steady_phase) {
      progress_.update(label_ + (fraction_ ? "scoring" : activity()), fraction_);
      return;
    }
    const int64_t count = sum_of<int64_t>(logs(), &SampleLog::count);
    const Parameters& settings = job_.benchmark;
    const double elapsed_s = to_seconds(now_ns() - origin_ns_) - trial_.run.phases.back().start_s;
    const double by_count =
        static_cast<double>(count) / settings.find<double>("iterations").value_or(INFINITY);
    const double limit_s =
        settings.has("iterations") ? INFINITY : settings.get<double>("max_duration");
    progress_.update(
        fmt::format("{}timing, {} inferences", label_, format_count(count)),
        std::max(by_count, elapsed_s / settings.find<double>("duration").value_or(limit_s)));
  }

  Error describe_death(ChildExit exit, bool memory_ran_out) const {
    const bool for_memory = exit.signal == SIGKILL && memory_ran_out;
    const std::string how = for_memory ? "was killed for running out of memory" : describe(exit);
    return MachineError("the process that runs the model {} during {}{}", how, activity(),
                        output_.last_output());
  }

  void conclude(const Text& power_source, bool integrated_gpu) {
    Run& run = trial_.run;
    Record& reported = trial_.reported;
    std::erase_if(run.phases, [](const Phase& phase) { return phase.name == "end"; });
    run.startup = reported.startup.value_or(Startup());
    run.memory = reported.memory.value_or(Memory());
    run.batch = reported.timing ? reported.timing->batch : job_.batch.value_or(1);
    trial_.pipeline_latencies = latencies_in(all_logs().last(1));
    trial_.latencies = latencies_in(logs());
    if (trial_.latencies.count > 0) {
      run.timing = summarize(reported.timing.value(), {&trial_.latencies});
      run.samples = samples_to_keep(trial_.latencies, origin_ns_);
      // A worker that hung was idle from its last sample on, which must not dilute the power.
      Phase& steady = *find_in(run.phases, steady_phase, &Phase::name);
      steady.end_s =
          std::min(steady.end_s, steady.start_s + run.timing->duration_s.value() + 0.001);
    }
    summarize_telemetry(run, power_source, integrated_gpu);
    if (reported.pipeline && reported.pipeline->work) {
      WorkRate& work = *reported.pipeline->work;
      work.energy_per_unit_j = energy_per_unit(run, pipeline_phase, work.amount / work.duration_s);
    }
    run.pipeline = reported.pipeline;
  }

  const Job& job_;
  std::string label_;
  Progress& progress_;
  HostSensor host_{SystemFiles()};
  int64_t origin_ns_ = now_ns();
  FileDescriptor samples_file_;
  Mapping samples_;
  FileDescriptor events_;
  OutputTail output_;
  std::string pending_;
  Number fraction_;
  bool ended_ = false;
  Trial trial_;
};

}  // namespace

Trial run_trial(const Job& job, const DeviceSensors& device, bool integrated_gpu,
                const std::string& label, Progress& progress) {
  return Supervisor(job, label, progress).run(device, integrated_gpu);
}

}  // namespace headroom
