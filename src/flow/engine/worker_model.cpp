#include <fcntl.h>

#include <condition_variable>
#include <deque>

#include "base/channel.h"
#include "base/output_tail.h"
#include "flow/engine/model_nodes.h"
#include "flow/engine/packing.h"
#include "flow/engine/worker.h"
#include "record/serialize.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

// A worker may crash this many times with no result in between.
constexpr int max_crashes = 5;

class WorkerProcess {
 public:
  WorkerProcess(const std::string& name, int frames, const Texts& environment)
      : WorkerProcess(name, frames, environment, make_socket_pair()) {}

  Channel& channel() { return channel_; }
  pid_t pid() const { return child_.pid(); }

  // Returns nothing once the worker has ended, or `gives_up`.
  std::optional<Json> receive(const std::function<bool()>& gives_up) {
    while (!channel_.wait(0.1)) {
      output_.read();
      if (gives_up()) return {};
    }
    std::optional<Json> message = channel_.receive();
    if (!message || !message->contains("error")) return message;
    failure_ = unpack_error(message->at("error"));
    return {};
  }

  // Returns why the worker has ended.
  Error cause() {
    if (failure_) return *failure_;
    const ChildExit exit = child_.wait();
    output_.read();
    return MachineError("its worker {}{}", describe(exit), output_.last_output());
  }

 private:
  WorkerProcess(const std::string& name, int frames, const Texts& environment, SocketPair sockets)
      : channel_(sockets.ours),
        child_({own_executable(), model_worker_argument, name},
               {open_file("/dev/null", O_RDONLY).get(), output_.write_end(), output_.write_end(),
                sockets.theirs.get(), frames},
               environment) {}

  OutputTail output_;
  Channel channel_;
  ChildProcess child_;
  std::optional<Error> failure_;
};

class WorkerModel final : public ModelNode {
 public:
  WorkerModel(FlowState& state, NodePlan plan, const NodeSetup& setup)
      : state_(state), plan_(std::move(plan)), setup_(setup) {
    if (state.plan.isolation != mps_isolation || plan_.job.value().device == "cpu") return;
    environment_ = state.plan.gpu_environment;
    // The daemon shows its clients one GPU.
    plan_.job->device = "cuda:0";
    if (const Count share = plan_.about.value().gpu_share_percent)
      environment_.push_back(fmt::format("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE={}", *share));
  }

  Legend load(NodeModel& about) override {
    const Json ready = start();
    about = ready.at("about");
    return ready.at("legend");
  }

  void run(Port& port) override {
    const std::jthread feeder([&] { feed(port); });
    try {
      do {
        while (const std::optional<Json> message = worker_->receive([] { return false; }))
          handle(*message, port);
      } while (restart(port));
    } catch (const std::exception& exception) {
      if (as_error(exception).code() != ExitCode::interrupted) port.fail(as_error(exception));
    }
    change([&] { has_ended_ = true; });
  }

  std::vector<pid_t> processes() const override {
    const std::scoped_lock lock(mutex_);
    return processes_;
  }

 private:
  template <typename Change>
  void change(const Change& how) {
    const std::scoped_lock lock(mutex_);
    how();
    changed_.notify_all();
  }

  // Models load one at a time, since a runtime picks its kernels by timing them.
  Json start() {
    const auto alone = state_.gate.own();
    auto worker = std::make_shared<WorkerProcess>(plan_.name, state_.shared_frames.descriptor(),
                                                  environment_);
    worker->channel().send(plan_);
    const auto is_stopping = [&] { return setup_.context.is_stopping(); };
    std::optional<Json> ready = worker->receive(is_stopping);
    if (!ready && is_stopping()) throw Error(ExitCode::interrupted, "interrupted");
    if (!ready) throw worker->cause();
    change([&] {
      worker_ = worker;
      sent_legend_.reset();
      processes_ = ready->at("processes").get<std::vector<pid_t>>();
      processes_.push_back(worker->pid());
    });
    return std::move(*ready);
  }

  // Returns false at the flow's end.
  bool restart(Port& port) {
    std::deque<Packet> lost;
    bool is_over = false;
    change([&] {
      lost.swap(in_flight_);
      wants_frame_ = false;
      is_down_ = true;
      is_over = is_drained_;
    });
    if (!is_over) port.set_absent(true);
    const bool has_died = !is_over || !lost.empty();
    for (Packet& packet : lost) port.lose(std::move(packet));
    Error cause = worker_->cause();
    // A pipeline may refuse a setting once it has seen the whole dataset.
    if (is_over && cause.code() == ExitCode::bad_input) throw Error(cause);
    if (is_over && has_died) setup_.log(cause.what());
    if (is_over) return false;

    while (++crashes_ < max_crashes) {
      setup_.stats.begin_fault(cause.what());
      setup_.log(fmt::format("{}; starting it again", cause.what()));
      if (!setup_.context.sleep_until(now_ns() + to_ns(0.2 * (crashes_ - 1)))) return false;
      try {
        start();
      } catch (const Error& error) {
        if (error.code() == ExitCode::interrupted) throw;
        cause = error;
        continue;
      }
      change([&] {
        is_down_ = false;
        if (is_drained_) worker_->channel().close_sending();
      });
      port.set_absent(false);
      ++setup_.stats.restarts;
      setup_.stats.end_fault();
      setup_.log("is back");
      return true;
    }
    throw MachineError("{}, {} times in a row", cause.what(), max_crashes);
  }

  void handle(const Json& message, Port& port) {
    if (message.contains("wants")) return change([&] { wants_frame_ = true; });
    if (message.contains("about")) return port.describe(message.at("about"));
    Packet packet;
    change([&] {
      packet = std::move(in_flight_.at(0));
      in_flight_.pop_front();
    });
    if (message.contains("rejection"))
      return port.reject(std::move(packet), unpack_error(message["rejection"]));
    if (message.contains("lost")) return port.lose(std::move(packet));
    crashes_ = 0;
    Result result = unpack_result(message.at("result"), worker_->channel().bytes());
    port.deliver(std::move(packet), std::move(result), message.at("times"));
  }

  // A frame leaves the queue only when the worker can begin it, so that it is the newest.
  void feed(Port& port) {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return wants_frame_ || has_ended_; });
      lock.unlock();
      std::optional<Packet> packet = port.next();
      Json order;
      try {
        if (packet) order = order_for(*packet);
      } catch (const std::exception& exception) {
        port.fail(as_error(exception));
        port.lose(*std::exchange(packet, {}));
      }
      lock.lock();
      if (!packet) break;
      changed_.wait(
          lock, [&] { return wants_frame_ || has_ended_ || (is_down_ && packet->frame->is_live); });
      if (std::exchange(wants_frame_, false) && !has_ended_) {
        if (const Result* given = packet->result.get();
            given != nullptr && given->legend &&
            std::exchange(sent_legend_, given->legend) != given->legend)
          order["legend"] = *given->legend;
        in_flight_.push_back(std::move(*packet));
        worker_->channel().send(order);
        continue;
      }
      lock.unlock();
      port.lose(std::move(*packet));
      lock.lock();
    }
    is_drained_ = true;
    worker_->channel().close_sending();
  }

  // Throws if the frame's annotations cannot be read.
  Json order_for(const Packet& packet) const {
    const Frame& frame = *packet.frame;
    Json order = {{"is_warmup", packet.context->is_warmup}};
    if (frame.image) {
      order["offset"] = *packet.context->shared_at;
      order["width"] = frame.size().width;
      order["height"] = frame.size().height;
    }
    if (const std::optional<Sample>& sample = frame.sample) {
      const bool needs_truth = signature_.reads_annotations && sample->truth;
      order["sample"] = pack(*sample, needs_truth ? sample->truth(frame.size()) : Truth());
    }
    if (signature_.takes_any && frame.values) order["values"] = pack(*frame.values);
    if (packet.result) order["given"] = pack(*packet.result);
    return order;
  }

  FlowState& state_;
  NodePlan plan_;
  Signature signature_ = signature_of(plan_.job.value().model_wrapper);
  const NodeSetup& setup_;
  Texts environment_;
  int crashes_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<WorkerProcess> worker_;
  std::vector<pid_t> processes_;
  std::deque<Packet> in_flight_;
  std::shared_ptr<const Legend> sent_legend_;
  bool wants_frame_ = false;
  bool is_down_ = false;
  // No more frames come.
  bool is_drained_ = false;
  // No more workers do.
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<ModelNode> make_worker_model(FlowState& state, const NodePlan& plan,
                                             const NodeSetup& setup) {
  return std::make_unique<WorkerModel>(state, plan, setup);
}

}  // namespace headroom::flow
