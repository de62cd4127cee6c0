#include "base/relay_thread.h"
#include "flow/engine/model_nodes.h"
#include "measure/model_instance.h"

namespace headroom::flow {
namespace {

// Lazy allocations and a GPU's clock settle in them.
constexpr int warmup_runs = 3;

struct PendingFrame {
  Packet packet;
  StageTimes times = {};
  Response response = {};
  // These go to a Score with the outputs.
  Values notes = {};
};

class LocalModel final : public ModelNode {
 public:
  LocalModel(const NodePlan& plan, GpuGate& gate)
      : job_(plan.job.value()),
        priority_(plan.block.parameters.get<int>("priority")),
        is_scored_(plan.is_scored),
        shown_threshold_(plan.shown_threshold),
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
      shown_threshold_.reset();
      legend.draw_threshold = 0;
      legend.keypoint_threshold = std::numeric_limits<float>::lowest();
    }
    return legend;
  }

  void run(Port& port) override {
    RelayThread<PendingFrame> postprocessor(
        [&](PendingFrame frame) { finish(std::move(frame), port); });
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
    if (has_scored_) model_->pipeline().finish();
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
    LoadedSample sample = sample_of(*packet.frame);
    sample.is_scored = is_scored_ && !context.is_warmup && packet.frame->sample;
    if (auto* picture = sample.inputs.get_if<SharedImage>(image_value))
      *picture = {packet.frame->image, context.on_gpu, context.gpu};
    if (packet.result) {
      for (const auto& [name, value] : packet.result->others) sample.inputs[name] = value;
    }
    if (model_->must_adapt_to(sample)) {
      const auto alone = gate_.own();
      model_->adapt_to(sample);
      is_described_ = false;
    }
    const auto shared = gate_.share();
    const bool is_stateful = model_->provider().signature().is_stateful;
    const int runs = !context.is_warmup ? 1 : is_stateful ? 0 : warmup_runs;
    for (int run = 0; run < runs; ++run)
      frame.response = std::move(model_->submit({&sample, 1})[0]);
    // The laps leave out work that is only for a score.
    for (const Lap& lap : model_->runner().clock().laps()) {
      frame.times.add(lap.stage, lap.duration_ns);
      frame.times.thread_ns[0] += lap.duration_ns;
    }
    has_scored_ |= sample.is_scored;
    if (sample.is_scored) frame.notes = notes_for_score();
    if (std::exchange(is_described_, true)) return;
    if (model_->pipeline().varies_shape())
      input_shape_ = model_->pipeline().shapes_for(sample).at(0);
    describe(about_);
    port.describe(about_);
  }

  Values notes_for_score() const {
    TaskResults results{.quality = Quality()};
    model_->pipeline().annotate(results);
    Values notes(preprocessing_value, model_->pipeline().describe_preprocessing());
    if (const Text& method = results.quality->method) notes[method_value] = *method;
    return notes;
  }

  void finish(PendingFrame frame, Port& port) const {
    const bool is_warmup = frame.packet.context->is_warmup;
    const int64_t start_ns = now_ns();
    Values outputs;
    try {
      const Response response = std::exchange(frame.response, {});
      if (response.finish) outputs = response.finish();
      frame.times.thread_ns[1] = now_ns() - start_ns;
      add_evaluated(response, outputs);
    } catch (const std::exception& exception) {
      const Error error = as_error(exception);
      if (error.code() == ExitCode::bad_input || error.code() == ExitCode::limit_missed)
        return port.reject(std::move(frame.packet), error);
      port.fail(error);
      return port.lose(std::move(frame.packet));
    }
    if (is_warmup) return port.lose(std::move(frame.packet));
    if (auto* objects = outputs.get_if<Objects>(objects_value); objects && shown_threshold_) {
      outputs[all_objects_value] = *objects;
      std::erase_if(*objects, [&](const Object& one) { return one.score <= *shown_threshold_; });
    }
    outputs.merge(frame.notes);
    frame.times.add(postprocess_stage, frame.times.thread_ns[1]);
    port.deliver(std::move(frame.packet), result_of(std::move(outputs)), frame.times);
  }

  Job job_;
  int priority_;
  bool is_scored_;
  // Decoders compare scores in single precision.
  std::optional<float> shown_threshold_;
  GpuGate& gate_;
  ModelInstance* model_ = nullptr;
  std::optional<Shape> input_shape_;
  std::atomic<pid_t> process_ = 0;
  NodeModel about_;
  bool is_described_ = false;
  bool has_scored_ = false;
};

}  // namespace

std::unique_ptr<ModelNode> make_local_model(const NodePlan& plan, GpuGate& gate) {
  return std::make_unique<LocalModel>(plan, gate);
}

}  // namespace headroom::flow
