#include "flow/engine/local_model.h"

#include <condition_variable>
#include <thread>

#include "flow/engine/model_scene.h"

namespace headroom::flow {
namespace {

// Lazy allocations and a GPU's clock settle in them.
constexpr int warmup_runs = 3;

struct PendingFrame {
  Packet packet;
  StageTimes times = {};
  Remainder rest = {};
};

// Does one piece of work at a time, on a thread of its own.
class PostprocessThread {
 public:
  explicit PostprocessThread(std::function<void(PendingFrame)> finish)
      : thread_([this, finish = std::move(finish)] { work(finish); }) {}
  ~PostprocessThread() {
    hand_over({});
    thread_.join();
  }

  // Waits until the last one is done. Nothing ends the thread.
  void hand_over(std::optional<PendingFrame> next) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !is_busy_; });
    next_ = std::move(next);
    is_busy_ = true;
    lock.unlock();
    changed_.notify_all();
  }

 private:
  void work(const std::function<void(PendingFrame)>& finish) {
    for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
      changed_.wait(lock, [&] { return is_busy_; });
      if (!next_) return;
      lock.unlock();
      finish(std::move(*next_));
      lock.lock();
      is_busy_ = false;
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_busy_ = false;
  std::optional<PendingFrame> next_;
  std::thread thread_;
};

class LocalModel final : public ModelNode {
 public:
  LocalModel(const NodePlan& plan, GpuGate& gate)
      : job_(plan.job.value()),
        priority_(plan.block.parameters.get<int>("priority")),
        gate_(gate) {}

  Legend load(NodeModel& about) override {
    const auto alone = gate_.own();
    // Never freed: after a failed CUDA call, a runtime's destructor may abort.
    scene_ = new ModelScene(job_, priority_);
    process_ = scene_->process();
    scene_->describe(about);
    about_ = about;
    Legend legend = scene_->legend();
    if (job_.model_wrapper.parameters.find<bool>("random_weights") == true) {
      legend.has_random_weights = true;
      legend.draw_threshold = 0;
      legend.keypoint_threshold = std::numeric_limits<float>::lowest();
    }
    legend_ = std::make_shared<const Legend>(legend);
    return legend;
  }

  void run(Port& port) override {
    PostprocessThread postprocessor([&](PendingFrame frame) { finish(std::move(frame), port); });
    while (std::optional<Packet> packet = port.next()) {
      PendingFrame frame{std::move(*packet)};
      try {
        begin(frame, port);
      } catch (...) {
        // It takes its turn, so that frames leave in order.
        frame.rest = [failure = std::current_exception()]() -> Result {
          std::rethrow_exception(failure);
        };
      }
      postprocessor.hand_over(std::move(frame));
    }
  }

  std::vector<pid_t> processes() const override {
    return process_ != 0 ? std::vector<pid_t>{process_} : std::vector<pid_t>();
  }

 private:
  void begin(PendingFrame& frame, Port& port) {
    const Packet& packet = frame.packet;
    const Image& image = *packet.frame->image;
    if (scene_->needs_fitting(image)) {
      const auto alone = gate_.own();
      scene_->fit_to(image);
      process_ = scene_->process();
      is_described_ = false;
    }
    const auto shared = gate_.share();
    const int runs = !packet.context->is_warmup ? 1 : remembers_frames() ? 0 : warmup_runs;
    for (int run = 0; run < runs; ++run)
      frame.rest =
          scene_->look(packet, packet.result ? &packet.result->objects : nullptr, frame.times);
    if (std::exchange(is_described_, true)) return;
    scene_->describe(about_);
    port.describe(about_);
  }

  void finish(PendingFrame frame, Port& port) const {
    const bool is_warmup = frame.packet.context->is_warmup;
    const int64_t start_ns = now_ns();
    Result result;
    try {
      if (frame.rest) result = std::exchange(frame.rest, {})();
    } catch (const NonFiniteOutput&) {
      return port.discard(std::move(frame.packet));
    } catch (const std::exception& exception) {
      const Error error = as_error(exception);
      if (error.code() == ExitCode::bad_input)
        return port.refuse(std::move(frame.packet), error.what());
      port.fail(error);
      return port.lose(std::move(frame.packet));
    }
    if (is_warmup) return port.lose(std::move(frame.packet));
    result.legend = legend_;
    frame.times.thread_ns[1] = now_ns() - start_ns;
    frame.times.add(postprocess_stage, frame.times.thread_ns[1]);
    port.deliver(std::move(frame.packet), std::move(result), frame.times);
  }

  bool remembers_frames() const {
    const Text mode = job_.model_wrapper.parameters.find<std::string>("mode");
    return mode == "video" || mode == "exemplar";
  }

  Job job_;
  int priority_;
  GpuGate& gate_;
  ModelScene* scene_ = nullptr;
  std::atomic<pid_t> process_ = 0;
  NodeModel about_;
  bool is_described_ = false;
  std::shared_ptr<const Legend> legend_;
};

}  // namespace

std::unique_ptr<ModelNode> make_local_model(const NodePlan& plan, GpuGate& gate) {
  return std::make_unique<LocalModel>(plan, gate);
}

}  // namespace headroom::flow
