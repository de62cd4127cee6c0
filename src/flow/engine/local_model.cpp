#include "flow/engine/local_model.h"

#include <condition_variable>
#include <thread>

#include "measure/model_instance.h"

namespace headroom::flow {
namespace {

// Lazy allocations and a GPU's clock settle in them.
constexpr int warmup_runs = 3;

struct PendingFrame {
  Packet packet;
  StageTimes times = {};
  Response response = {};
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
    // The model is never freed: after a failed CUDA call, a runtime's destructor may abort.
    model_ = new ModelInstance(job_, priority_);
    model_->start_serving();
    process_ = model_->runner().graph().session().process();
    describe(about);
    about_ = about;
    Legend legend = model_->legend();
    if (legend.has_random_weights) {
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
        frame.response.finish = [failure = std::current_exception()]() -> Values {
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
  void describe(NodeModel& about) const {
    Runner& runner = model_->runner();
    const RuntimeInfo runtime = runner.graph().describe();
    about.runtime = job_.main().runtime.type + " " + runtime.version;
    if (runtime.precision) about.precision = runtime.precision;
    about.input_shape = input_shape_.value_or(model_->provider().inputs().at(0).shape);
    about.cuda_graph = runtime.cuda_graph;
    about.cuda_graph_failure = runtime.cuda_graph_failure;
    about.cpu_fallback_count = runtime.cpu_fallback_count;
    about.preprocessing = model_->pipeline().preprocesses_on_gpu(runner) ? "gpu" : "cpu";
    about.preprocessing_reason = runner.images().cpu_reason();
  }

  void begin(PendingFrame& frame, Port& port) {
    const Packet& packet = frame.packet;
    const FrameContext& context = *packet.context;
    LoadedSample sample{
        {}, {image_value, SharedImage{packet.frame->image, context.on_gpu, context.gpu}}};
    if (packet.result) sample.inputs[boxes_value] = packet.result->objects;
    if (model_->must_adapt_to(sample)) {
      const auto alone = gate_.own();
      model_->adapt_to(sample);
      is_described_ = false;
    }
    const auto shared = gate_.share();
    const bool is_stateful = model_->provider().signature().is_stateful;
    const int runs = !context.is_warmup ? 1 : is_stateful ? 0 : warmup_runs;
    const int64_t start_ns = now_ns();
    for (int run = 0; run < runs; ++run)
      frame.response = std::move(model_->submit({&sample, 1})[0]);
    frame.times.thread_ns[0] = now_ns() - start_ns;
    for (const Lap& lap : model_->runner().clock().laps())
      frame.times.add(lap.stage, lap.duration_ns);
    if (std::exchange(is_described_, true)) return;
    if (model_->pipeline().varies_shape())
      input_shape_ = model_->pipeline().shapes_for(sample).at(0);
    describe(about_);
    port.describe(about_);
  }

  void finish(PendingFrame frame, Port& port) const {
    const bool is_warmup = frame.packet.context->is_warmup;
    const int64_t start_ns = now_ns();
    Result result;
    try {
      if (frame.response.finish) result = result_of(std::exchange(frame.response, {}).finish());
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

  Job job_;
  int priority_;
  GpuGate& gate_;
  ModelInstance* model_ = nullptr;
  std::optional<Shape> input_shape_;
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
