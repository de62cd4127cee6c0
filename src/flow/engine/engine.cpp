#include "flow/engine/engine.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/channel.h"
#include "base/child_process.h"
#include "base/mapping.h"
#include "flow/engine/flow_graph.h"
#include "flow/engine/worker.h"
#include "record/serialize.h"

namespace headroom::flow {
namespace {

// For finishing, after which a node that hangs does not keep the process alive.
constexpr unsigned grace_s = 20;
constexpr int64_t report_period_ns = to_ns(0.5);
// The viewer's figures are of this many periods.
constexpr size_t recent_periods = 4;

double latency_sum_ms(const FlowNode& node) {
  return node.latency ? node.latency->mean_ms.value_or(0) * static_cast<double>(node.latency->count)
                      : 0;
}

Json recent_figures(const FlowNode& now, const FlowNode& before, double seconds) {
  Json figures = {{"name", now.name}, {"frames", now.frames}, {"dropped", now.dropped}};
  if (seconds > 0)
    figures["frames_per_s"] = static_cast<double>(now.frames - before.frames) / seconds;
  const int64_t count =
      now.latency.value_or(Durations()).count - before.latency.value_or(Durations()).count;
  if (count > 0)
    figures["latency_ms"] =
        (latency_sum_ms(now) - latency_sum_ms(before)) / static_cast<double>(count);
  return figures;
}

class Engine {
 public:
  Engine(Channel& channel, const Plan& plan, SampleLog& samples)
      : channel_(channel),
        context_(
            plan.ros_names, [&](const std::string& line) { channel.send({{"note", line}}); },
            engine_output_fd),
        state_(plan, context_, samples),
        graph_(state_) {
    record_.flow.emplace().isolation = plan.isolation;
  }

  [[noreturn]] void run() {
    std::thread([this] { listen(); }).detach();
    try {
      graph_.load_models();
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
    report();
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

  void report() {
    const int64_t at_ns = now_ns();
    const int64_t start_ns = state_.start_ns;
    Flow& flow = record_.flow.value();
    if (start_ns != 0) flow.duration_s = to_seconds(at_ns - start_ns);
    flow.stop_reason = state_.end_reason();
    flow.live = state_.is_live;
    flow.events = context_.events().all();
    record_.nodes = graph_.describe(flow.duration_s.value_or(0));
    channel_.send({{"record", record_}, {"start_ns", start_ns}, {"processes", graph_.processes()}});
    show_status(at_ns);
  }

  void show_status(int64_t at_ns) {
    history_.emplace_back(at_ns, record_.nodes);
    if (history_.size() > recent_periods + 1) history_.pop_front();
    const auto& [since_ns, before] = history_.front();
    std::unique_lock lock(telemetry_mutex_);
    Json status = telemetry_;
    lock.unlock();
    status["name"] = state_.plan.name;
    for (size_t i = 0; i < before.size(); ++i)
      status["nodes"].push_back(
          recent_figures(record_.nodes[i], before[i], to_seconds(at_ns - since_ns)));
    context_.set_status(std::move(status));
  }

  // Vendor libraries' exit handlers can crash or hang, and have nothing to save.
  [[noreturn]] void end(const std::optional<Error>& failure) {
    channel_.send({{"end", failure ? pack_error(*failure) : Json()}});
    _exit(0);
  }

  Channel& channel_;
  FlowContext context_;
  FlowState state_;
  FlowGraph graph_;
  Record record_;
  std::atomic<bool> is_running_ = false;
  std::mutex telemetry_mutex_;
  Json telemetry_ = Json::object();
  std::deque<std::pair<int64_t, std::vector<FlowNode>>> history_;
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
