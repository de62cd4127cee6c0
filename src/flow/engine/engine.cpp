#include "flow/engine/engine.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/channel.h"
#include "base/child_process.h"
#include "base/mapping.h"
#include "flow/engine/flow_monitor.h"
#include "flow/engine/worker.h"
#include "record/serialize.h"

namespace headroom::flow {
namespace {

// For finishing, after which a node that hangs does not keep the process alive.
constexpr unsigned grace_s = 20;
constexpr int64_t report_period_ns = to_ns(0.5);

class Engine {
 public:
  Engine(Channel& channel, const Plan& plan, SampleLog& samples)
      : channel_(channel),
        context_(
            plan.ros_names, [&](const std::string& line) { channel.send({{"note", line}}); },
            engine_output_fd),
        state_(plan, context_, samples),
        graph_(state_),
        monitor_(state_, graph_) {
    record_.flow.emplace().isolation = plan.isolation;
  }

  [[noreturn]] void run() {
    std::thread([this] { listen(); }).detach();
    try {
      monitor_.listen();
      graph_.load_models();
      monitor_.note_loaded();
      channel_.send({{"loaded", true}, {"processes", graph_.processes()}});
      is_running_ = true;
      if (state_.plan.is_trial) {
        record_.flow->trials = {run_isolation_trial(state_, graph_)};
      } else {
        graph_.open_sinks();
        graph_.start_sources();
        watch();
      }
    } catch (const std::exception& exception) {
      end(as_error(exception));
    }
    graph_.drain(record_);
    report(true);
    context_.leave_ros();
    end(state_.failure());
  }

 private:
  void listen() {
    while (std::optional<Json> telemetry = channel_.receive()) {
      const std::scoped_lock lock(telemetry_mutex_);
      telemetry_ = std::move(*telemetry);
    }
    if (!is_running_) _exit(static_cast<int>(ExitCode::interrupted));
    state_.note_end("interrupted");
    context_.stop();
    alarm(grace_s);
  }

  void watch() {
    const int64_t opened_ns = now_ns();
    const bool has_sources = any_of(
        state_.plan.nodes, [](const NodePlan& node) { return node.type().role == Role::source; });
    if (!has_sources) state_.start_ns = opened_ns;
    for (int64_t next_ns = 0;
         !graph_.have_sources_ended() && context_.sleep_until(now_ns() + to_ns(0.005));) {
      // A source that never gives a frame must not outlast the duration.
      if (state_.warmups == 0)
        state_.check_time(state_.start_ns != 0 ? state_.start_ns.load() : opened_ns);
      if (now_ns() < next_ns) continue;
      next_ns = now_ns() + report_period_ns;
      report();
      const auto has_enough = [&](const FlowNode& node) {
        return node.frames >= state_.plan.frames.value_or(INT64_MAX);
      };
      if (!has_sources && any_of(record_.nodes, has_enough)) return state_.note_end("frames");
    }
    state_.note_end(graph_.have_sources_ended() && !context_.is_stopping() ? "end of input"
                                                                           : "output closed");
  }

  void report(bool is_last = false) {
    const int64_t at_ns = now_ns();
    const int64_t start_ns = state_.start_ns;
    Flow& flow = record_.flow.value();
    if (start_ns != 0) flow.duration_s = to_seconds(at_ns - start_ns);
    flow.stop_reason = state_.end_reason();
    flow.live = state_.is_live;
    flow.events = context_.events().all();
    record_.nodes = graph_.describe(flow.duration_s.value_or(0));
    if (is_last) state_.guard("the report", [&] { flow.pictures = state_.gallery.draw(); });
    channel_.send({{"record", record_},
                   {"start_ns", start_ns},
                   {"processes", graph_.processes()},
                   {"faults", monitor_.faults()},
                   {"is_hung", monitor_.has_hung_node()}});
    const std::scoped_lock lock(telemetry_mutex_);
    state_.guard("the monitor", [&] { monitor_.update(record_.nodes, telemetry_); });
  }

  // Vendor libraries' exit handlers can crash or hang, and have nothing to save.
  [[noreturn]] void end(const std::optional<Error>& failure) {
    channel_.send({{"end", failure ? pack_error(*failure) : Json()}});
    std::quick_exit(0);
  }

  Channel& channel_;
  FlowContext context_;
  FlowState state_;
  FlowGraph graph_;
  FlowMonitor monitor_;
  Record record_;
  std::atomic<bool> is_running_ = false;
  std::mutex telemetry_mutex_;
  Json telemetry_ = Json::object();
};

}  // namespace

void run_engine() {
  ignore_interrupts();
  std::signal(SIGPIPE, SIG_IGN);
  keep_freed_memory();
  fcntl(engine_output_fd, F_SETFD, FD_CLOEXEC);
  Channel channel{FileDescriptor(engine_channel_fd)};
  const Mapping samples = Mapping::shared(engine_samples_fd);
  const std::optional<Json> plan = channel.receive();
  if (!plan) _exit(static_cast<int>(ExitCode::interrupted));
  Engine(channel, *plan, *reinterpret_cast<SampleLog*>(samples.bytes().data())).run();
}

}  // namespace headroom::flow
