#include "flow/engine/supervisor.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/channel.h"
#include "base/interrupt.h"
#include "base/json_fields.h"
#include "base/mapping.h"
#include "base/output_tail.h"
#include "base/text.h"
#include "flow/engine/engine.h"
#include "flow/engine/mps.h"
#include "flow/engine/systemd.h"
#include "hardware/telemetry/host_sensor.h"
#include "hardware/telemetry/summary.h"
#include "measure/summary.h"
#include "record/serialize.h"
#include "record/units.h"
#include "runtime/registry.h"

namespace headroom::flow {
namespace {

bool is_on_gpu(const NodePlan& node) { return node.job && node.job->device != "cpu"; }

class EngineSupervisor {
 public:
  EngineSupervisor(Plan plan, const Hardware& hardware, Progress& progress, ReportListener so_far)
      : plan_(std::move(plan)),
        hardware_(hardware),
        progress_(progress),
        so_far_(std::move(so_far)) {}

  EngineReport run() {
    Sampler sampler(hardware_.sensors.with(host_), origin_ns_);
    if (plan_.isolation == mps_isolation) {
      plan_.gpu_environment = mps_.emplace(hardware_.mps_folder, *hardware_.gpu).environment();
      if (!plan_.is_trial)
        progress_.note("Other programs can join its MPS with " + join(plan_.gpu_environment, " "));
    }
    SocketPair sockets = make_socket_pair();
    Channel channel(std::exchange(sockets.ours, FileDescriptor()));
    ChildProcess engine({own_executable(), engine_argument},
                        {open_file("/dev/null", O_RDONLY).get(), output_.write_end(),
                         output_.write_end(), std::exchange(sockets.theirs, FileDescriptor()).get(),
                         samples_file_.get(), STDOUT_FILENO});
    engine_ = engine.pid();
    host_.watch(engine_);
    channel.send(plan_);
    watch(channel, sampler);
    const ChildExit exit = engine.wait();
    output_.read();
    if (!has_ended_ && !report_.failure) report_.failure = describe_death(exit);
    report_.run.timeline = sampler.finish();
    mps_.reset();
    conclude();
    return std::move(report_);
  }

 private:
  void watch(Channel& channel, const Sampler& sampler) {
    while (!has_ended_) {
      output_.read();
      if ((interrupting_signal() != 0 || report_.failure) && !std::exchange(has_hung_up_, true))
        channel.close_sending();
      progress_.update(activity(), fraction());
      if (!channel.wait(0.05)) continue;
      const std::optional<Json> message = channel.receive();
      if (!message) return;
      handle(*message);
      if (message->contains("record") && !has_hung_up_) channel.send(latest_telemetry(sampler));
    }
  }

  void handle(const Json& message) {
    if (message.contains("note")) progress_.note(message.at("note").get<std::string>());
    if (message.contains("processes")) {
      auto processes = message.at("processes").get<std::vector<pid_t>>();
      processes.push_back(engine_);
      host_.watch_all(std::move(processes));
    }
    if (message.contains("loaded")) {
      is_loaded_ = true;
      notify_systemd("READY=1");
      if (mps_) check_mps();
    }
    if (message.contains("record")) {
      report_.reported = message.at("record");
      start_ns_ = message.at("start_ns");
      // Starting again mends a hang. It would not bring back a camera, or empty a disk.
      const Texts faults = message.at("faults");
      notify_systemd(fmt::format("STATUS={}\n{}", faults.empty() ? "ok" : faults[0],
                                 message.at("is_hung") ? "" : "WATCHDOG=1\n"));
      if (so_far_ && start_ns_ != 0) so_far_(report_);
    }
    if (!message.contains("end")) return;
    has_ended_ = true;
    if (!message.at("end").is_null() && !report_.failure)
      report_.failure = unpack_error(message.at("end"));
  }

  // CUDA runs without MPS if it cannot reach the daemon, and says nothing.
  void check_mps() {
    const int64_t workers = count_if(plan_.nodes, is_on_gpu);
    int64_t clients = mps_.value().client_count();
    // Ctrl-C also reaches the program that asks the daemon.
    if (clients < workers && interrupting_signal() != 0) clients = mps_->client_count();
    if (clients < workers)
      report_.failure =
          MachineError("only {} of the {} workers joined the MPS daemon", clients, workers);
  }

  static Json latest_telemetry(const Sampler& sampler) {
    const TelemetrySample last = sampler.so_far().back();
    return {{"power_w", fields::encode(last.power_w)},
            {"gpu_load_percent", fields::encode(last.gpu_load_percent)},
            {"system_cpu_percent", fields::encode(last.system_cpu_percent)},
            {"rss_mb", fields::encode(last.rss_mb)},
            {"temperature_c", fields::encode(last.temperature_c)}};
  }

  int64_t frames() const {
    const std::vector<FlowNode>& nodes = report_.reported.nodes;
    return nodes.empty() ? 0 : nodes[0].frames;
  }

  std::string activity() const {
    const std::string name = plan_.is_trial ? plan_.isolation : plan_.name;
    if (!is_loaded_) return name + ": load";
    if (plan_.is_trial) return name + ": measuring";
    return fmt::format("{}: {} frames", name, format_count(frames()));
  }

  Number fraction() const {
    if (!is_loaded_ || plan_.is_trial || (!plan_.frames && !plan_.duration_s)) return {};
    const double elapsed_s = start_ns_ != 0 ? to_seconds(now_ns() - start_ns_) : 0;
    return std::max(
        static_cast<double>(frames()) / static_cast<double>(plan_.frames.value_or(INT64_MAX)),
        elapsed_s / plan_.duration_s.value_or(INFINITY));
  }

  Error describe_death(ChildExit exit) const {
    if (has_hung_up_ && !is_loaded_)
      return {ExitCode::interrupted, "interrupted while the models loaded"};
    if (exit.signal == SIGALRM)
      return MachineError("a node hung, and the flow could not finish its files");
    const bool has_models =
        any_of(plan_.nodes, [](const NodePlan& node) { return node.job.has_value(); });
    return MachineError("the process that runs the flow {}{}{}", describe(exit),
                        output_.last_output(),
                        has_models && is_loaded_ && plan_.isolation == thread_isolation
                            ? "; with `isolation: processes`, it outlives a model's crash"
                            : "");
  }

  void conclude() {
    Run& run = report_.run;
    const Record& reported = report_.reported;
    if (start_ns_ == 0 || !reported.flow) return;
    const double start_s = to_seconds(start_ns_ - origin_ns_);
    const double duration_s = reported.flow->duration_s.value();
    run.phases = {{"load", 0, start_s}, {steady_phase, start_s, start_s + duration_s}};

    const Mapping samples = Mapping::shared(samples_file_.get());
    const Latencies latencies =
        latencies_in({reinterpret_cast<const SampleLog*>(samples.bytes().data()), 1});
    if (latencies.count > 0) {
      Timing& timing = run.timing.emplace(headroom::summarize({.scope = "flow"}, {&latencies}));
      timing.stop_reason = reported.flow->stop_reason;
      timing.duration_s = duration_s;
      timing.inferences_per_s = timing.samples_per_s = slowest_rate(reported.nodes);
      run.samples = samples_to_keep(latencies, origin_ns_);
    }
    // Each worker counts as a process on the GPU, so only those from before the start are others.
    const bool is_one_process =
        plan_.isolation == thread_isolation && none_of(plan_.nodes, [](const NodePlan& node) {
          return node.job && runs_in_python(node.job->main().runtime);
        });
    for (size_t i = 1; i < run.timeline.size() && !is_one_process; ++i)
      run.timeline[i].gpu_process_count.reset();
    summarize_telemetry(run, hardware_.sensors.power_source,
                        hardware_.gpu != nullptr && hardware_.gpu->integrated != 0);
  }

  static Number slowest_rate(const std::vector<FlowNode>& nodes) {
    Number slowest;
    for (const FlowNode& node : nodes) {
      if (node.role != name_of(Role::model) || node.inputs.empty()) continue;
      if (!node.frames_per_s) return {};
      slowest = std::min(*node.frames_per_s, slowest.value_or(INFINITY));
    }
    return slowest;
  }

  Plan plan_;
  const Hardware& hardware_;
  Progress& progress_;
  ReportListener so_far_;
  int64_t origin_ns_ = now_ns();
  HostSensor host_{SystemFiles()};
  FileDescriptor samples_file_ = make_memory_file(sizeof(SampleLog));
  OutputTail output_;
  std::optional<MpsDaemon> mps_;
  pid_t engine_ = 0;
  int64_t start_ns_ = 0;
  bool is_loaded_ = false;
  bool has_hung_up_ = false;
  bool has_ended_ = false;
  EngineReport report_;
};

}  // namespace

EngineReport supervise(Plan plan, const Hardware& hardware, Progress& progress,
                       const ReportListener& so_far) {
  return EngineSupervisor(std::move(plan), hardware, progress, so_far).run();
}

}  // namespace headroom::flow
