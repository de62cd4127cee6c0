#include "base/relay_thread.h"
#include "flow/engine/box_picker.h"
#include "flow/engine/crops.h"
#include "flow/engine/model_nodes.h"
#include "measure/model_instance.h"

namespace headroom::flow {
namespace {

// Lazy allocations and a GPU's clock settle in them.
constexpr int warmup_runs = 3;

struct PendingFrame {
  Packet packet;
  StageTimes times = {};
  // A frame has one of these for each of its crops, or else one for itself.
  std::vector<Response> responses = {};
  std::optional<Crops> crops = {};
  std::exception_ptr failure = {};
  // These go to a Score with the outputs.
  Values notes = {};
};

using PendingFrames = std::vector<PendingFrame>;

class LocalModel final : public ModelNode {
 public:
  LocalModel(const NodePlan& plan, GpuGate& gate)
      : name_(plan.name),
        job_(plan.job.value()),
        source_count_(plan.sources.size()),
        max_wait_ns_(to_ns(plan.block.parameters.get<double>("max_wait"))),
        priority_(plan.block.parameters.get<int>("priority")),
        is_scored_(plan.is_scored),
        shown_threshold_(plan.shown_threshold),
        gate_(gate) {
    if (plan.takes_boxes) picker_.emplace(plan);
  }

  Legend load(NodeModel& about) override {
    const auto alone = gate_.own();
    // The model is never freed: after a failed CUDA call, a runtime's destructor may abort.
    model_ = new ModelInstance(job_, priority_);
    model_->start_serving();
    process_ = model_->runner().graph().session().process();
    describe(about);
    about_ = about;
    Legend& legend = legend_ = model_->legend();
    if (legend.has_random_weights) {
      shown_threshold_.reset();
      legend.draw_threshold = 0;
      legend.keypoint_threshold = std::numeric_limits<float>::lowest();
    }
    return legend;
  }

  void run(Port& port) override {
    RelayThread<PendingFrames> postprocessor([&](PendingFrames frames) {
      for (PendingFrame& frame : frames) finish(std::move(frame), port);
    });
    while (std::optional<Packet> packet = port.next()) {
      PendingFrames frames = gather(std::move(*packet), port);
      begin_or_note_failures(frames, port);
      postprocessor.hand_over(std::move(frames));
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

  // Returns the packet with those of other sources that can share its batch.
  PendingFrames gather(Packet first, Port& port) {
    constexpr int64_t burst_ns = 500'000;
    const int64_t deadline_ns = first.sent_ns + max_wait_ns_;
    // The frames that shared the last model's batch follow each other closely.
    const size_t coming = first.result ? first.context->batch_size.load() : 1;
    const int64_t burst_end_ns = std::max(deadline_ns, first.sent_ns + burst_ns);
    const auto most =
        first.context->is_warmup || source_count_ < 2
            ? 1
            : std::min<size_t>(model_->batch_for(INT64_MAX), picker_ ? source_count_ : SIZE_MAX);
    PendingFrames frames;
    frames.push_back({std::move(first)});
    while (frames.size() < most) {
      std::optional<Packet> more = port.next_by(frames.size() < coming          ? burst_end_ns
                                                : frames.size() < source_count_ ? deadline_ns
                                                                                : 0);
      if (!more) break;
      frames.push_back({std::move(*more)});
    }
    return frames;
  }

  // A failure takes its turn, so that frames leave in order. It must not cost the batch's others.
  void begin_or_note_failures(std::span<PendingFrame> frames, Port& port) {
    try {
      return begin(frames, port);
    } catch (...) {
      if (frames.size() == 1) frames[0].failure = std::current_exception();
    }
    for (size_t i = 0; frames.size() > 1 && i < frames.size(); ++i)
      begin_or_note_failures(frames.subspan(i, 1), port);
  }

  std::vector<LoadedSample> samples_for(PendingFrame& frame) const {
    const Packet& packet = frame.packet;
    const FrameContext& context = *packet.context;
    const Signature& signature = model_->provider().signature();
    LoadedSample sample = sample_of(*packet.frame);
    sample.is_scored = is_scored_ && !context.is_warmup && packet.frame->sample;
    if (auto* picture = sample.inputs.get_if<SharedImage>(image_value))
      *picture = {packet.frame->image, context.on_gpu, context.gpu};
    if (signature.takes_any && packet.frame->values)
      sample.inputs.insert(packet.frame->values->begin(), packet.frame->values->end());
    if (packet.result && !picker_) {
      for (const auto& [name, value] : packet.result->others) sample.inputs[name] = value;
    }
    if (!packet.result || !picker_) return {std::move(sample)};
    const Objects& found = packet.result->objects;
    const std::vector<size_t> picked = picker_->pick(*packet.result);
    if (!signature.takes(boxes_value))
      return frame.crops.emplace(found, picked, packet.frame->size()).samples_of(sample);
    sample.inputs[boxes_value] = collect(picked, [&](size_t index) { return found[index]; });
    return {std::move(sample)};
  }

  // Runs the samples in as many batches as they need.
  std::vector<Response> infer_all(Batch samples, StageTimes& times) {
    std::vector<Response> responses;
    while (!samples.empty()) {
      if (model_->must_adapt_to(samples[0])) {
        const auto alone = gate_.own();
        model_->adapt_to(samples[0]);
        is_described_ = false;
      }
      const auto shared = gate_.share();
      const auto count = static_cast<size_t>(model_->batch_for(std::ssize(samples)));
      append(responses, model_->submit(samples.first(count)));
      samples = samples.subspan(count);
      // The laps leave out work that is only for a score.
      for (const Lap& lap : model_->runner().clock().laps()) {
        times.add(lap.stage, lap.duration_ns);
        times.thread_ns[0] += lap.duration_ns;
      }
    }
    return responses;
  }

  std::vector<Response> warm_up(const LoadedSample& sample) {
    StageTimes unused;
    if (model_->provider().signature().is_stateful) return {};
    for (int run = 1; run < warmup_runs; ++run) infer_all({&sample, 1}, unused);
    if (const int64_t widest = model_->batch_for(INT64_MAX); widest > 1)
      infer_all(std::vector(widest, sample), unused);
    return infer_all({&sample, 1}, unused);
  }

  void begin(std::span<PendingFrame> frames, Port& port) {
    const int64_t start_ns = now_ns();
    std::vector<LoadedSample> samples;
    for (PendingFrame& frame : frames) {
      std::vector<LoadedSample> own = samples_for(frame);
      frame.responses.resize(own.size());
      append(samples, std::move(own));
    }
    StageTimes times{.batch = std::ssize(frames)};
    if (frames[0].crops) times.add("crop", times.thread_ns[0] = now_ns() - start_ns);
    std::vector<Response> responses = frames[0].packet.context->is_warmup && !samples.empty()
                                          ? warm_up(samples[0])
                                          : infer_all(samples, times);
    responses.resize(samples.size());
    auto next = responses.begin();
    for (PendingFrame& frame : frames) {
      for (Response& response : frame.responses) response = std::move(*next++);
      frame.times = times;
      frame.packet.context->batch_size = frames.size();
    }
    if (samples.empty()) return;
    has_scored_ |= samples[0].is_scored;
    if (samples[0].is_scored) frames[0].notes = notes_for_score();
    if (std::exchange(is_described_, true)) return;
    const auto shared = gate_.share();
    if (model_->pipeline().varies_shape())
      input_shape_ = model_->pipeline().shapes_for(samples[0]).at(0);
    describe(about_);
    port.describe(about_);
  }

  Values outputs_for(PendingFrame& frame) const {
    if (frame.failure) std::rethrow_exception(frame.failure);
    const int64_t start_ns = now_ns();
    const std::vector<Response> responses = std::move(frame.responses);
    std::vector<Values> parts = collect(responses, [](const Response& response) {
      return response.finish ? response.finish() : Values();
    });
    Values outputs =
        frame.crops ? Values(objects_value, frame.crops->merge(frame.packet.result->objects,
                                                               std::move(parts), legend_, name_))
                    : std::move(parts.at(0));
    frame.times.thread_ns[1] = now_ns() - start_ns;
    if (!frame.crops) add_evaluated(responses[0], outputs);
    return outputs;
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
    Values outputs;
    try {
      outputs = outputs_for(frame);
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

  std::string name_;
  Job job_;
  size_t source_count_;
  int64_t max_wait_ns_;
  int priority_;
  bool is_scored_;
  // Decoders compare scores in single precision.
  std::optional<float> shown_threshold_;
  GpuGate& gate_;
  std::optional<BoxPicker> picker_;
  ModelInstance* model_ = nullptr;
  Legend legend_;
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
