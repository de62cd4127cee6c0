#include "flow/engine/frame_dispatcher.h"

namespace headroom::flow {

bool joins_results(const NodePlan& node) {
  const InputPolicy input_policy = node.type().input_policy;
  return input_policy == InputPolicy::joined_all ||
         (input_policy == InputPolicy::joined && node.inputs.size() > 1);
}

FrameDispatcher::FrameDispatcher(FlowState& state, std::deque<RunningNode>& nodes,
                                 RunningNode& source)
    : state_(state), nodes_(nodes), source_(source) {
  first_models_ =
      filtered(source.edges, [](const auto& edge) { return edge.node->type.role == Role::model; });
  source.setup.open_gpu = [this] { return open_gpu(); };
  bool needs_lockstep = false;
  for (RunningNode& node : nodes) {
    if (!contains(node.plan.sources, source.position)) continue;
    if (node.type.role == Role::model) {
      models_.push_back(&node);
      latencies_.add_model();
    } else if (joins_results(node.plan)) {
      joining_sinks_.push_back(&node);
      needs_lockstep |= node.plan.inputs.size() > 1;
    }
  }
  if (!needs_lockstep) return;
  for (RunningNode* model : models_) model->lockstep_sources.insert(source.position);
  lockstep_thread_ = std::thread([this] { keep_in_step(); });
}

bool FrameDispatcher::is_secondary() const {
  return !source_.edges.empty() && all_of(source_.edges, [](const RunningNode::Edge& edge) {
    return edge.node->joiner && edge.input > 0;
  });
}

bool FrameDispatcher::dispatch(Frame frame) {
  if (start_ns_ == 0) {
    start_with(frame);
  } else if (frame.captured_ns + frame.transport_ns < start_ns_ && !frame.is_sporadic &&
             !source_.joiner) {
    // It has lain in a driver while the models got ready.
    return !state_.context.is_stopping();
  } else if (std::exchange(is_catching_up_, false)) {
    frame.missed = 0;
  }
  if (state_.context.is_stopping() || (!is_secondary() && !state_.check_time(state_.start_ns)))
    return false;
  if (frame.is_warmup) return true;
  state_.guard(source_.plan.name, [&] { pass_on(std::move(frame)); });
  if (!state_.plan.is_trial && count_ == state_.plan.frames && !is_secondary()) {
    state_.note_end("frames");
    return false;
  }
  return !state_.context.is_stopping();
}

void FrameDispatcher::start_with(Frame& frame) {
  ++state_.warmups;
  state_.guard(source_.plan.name, [&] {
    warm_up(source_, frame);
    prepare_uploads(frame);
  });
  start_ns_ = now_ns();
  if (!source_.joiner) frame.captured_ns = start_ns_ - frame.transport_ns;
  frame.missed = 0;
  int64_t unset = 0;
  if (!is_secondary()) state_.start_ns.compare_exchange_strong(unset, start_ns_);
  --state_.warmups;
  source_.stats.end_fault();
}

// The models after a Join warm up with its first input, which would otherwise run on meanwhile.
void FrameDispatcher::warm_up(const RunningNode& source, const Frame& frame) const {
  for (RunningNode& node : nodes_) {
    if (node.joiner && node.plan.inputs.at(0) == source.position) warm_up(node, frame);
    if (node.model && contains(node.plan.sources, source.position)) node.warm_up(frame);
  }
}

SourceGpu* FrameDispatcher::open_gpu() {
  const auto* first = find_where(models_, [](const RunningNode* model) {
    return model->about() && model->about()->preprocessing == "gpu";
  });
  if (state_.plan.isolation != thread_isolation || first == nullptr) return nullptr;
  if (gpu_) return &*gpu_;
  const auto shared = state_.gate.share();
  return &gpu_.emplace(parse_device((*first)->about().value().device), state_.gate);
}

void FrameDispatcher::prepare_uploads(const Frame& frame) {
  uploader_ = frame.image ? open_gpu() : nullptr;
  if (uploader_ == nullptr) return;
  // Allocating later would stall the models.
  std::array<SharedImage, 4> held;
  for (SharedImage& copy : held) copy = uploader_->call(&FrameUploader::upload, frame.image.copy());
}

void FrameDispatcher::pass_on(Frame made) {
  // Without a GPU, the source's thread makes the colours, beside the models' work.
  if (uploader_ == nullptr && made.image && made.image.yuv() != nullptr) {
    made.decode_ns -= now_ns();
    std::ignore = *made.image;
    made.decode_ns += now_ns();
  }
  const int64_t start_ns = now_ns();
  made.id = count_++;
  made.source = source_.position;
  const bool has_clock = made.header || made.is_live;
  if (!made.header)
    made.header =
        ros::Header::at(wall_clock_ns() - (start_ns - made.captured_ns), source_.plan.name);
  if (!source_.joiner)
    made.time_ns = has_clock
                       ? made.header->stamp_ns()
                       : to_ns(static_cast<double>(made.id) / made.rate_hz.value_or(usual_rate_hz));
  if (made.is_live) state_.is_live = true;
  const auto frame = std::make_shared<const Frame>(std::move(made));
  Packet packet{frame};
  if (!models_.empty()) packet.context = open_context(frame);
  packet.sent_ns = now_ns();

  StageTimes times{{{"decode", frame->decode_ns}}, {frame->decode_ns + packet.sent_ns - start_ns}};
  if (packet.context && (packet.context->on_gpu || packet.context->shared_at) &&
      !frame->image.on_gpu().pixels)
    times.add(packet.context->on_gpu ? "upload" : "share", packet.sent_ns - start_ns);
  if (frame->transport_ns > 0 && !source_.joiner) times.add("transport", frame->transport_ns);
  source_.stats.add_frame(*frame, 0, times);
  if (frame->missed > 0) source_.stats.add_dropped(0, frame->missed);

  if (!frame->is_live || frame->is_sporadic || !lockstep_thread_.joinable()) {
    hand_to_models(packet);
  } else if (newest_frame_.push(packet, 1, true)) {
    for (const auto& [model, input] : first_models_) model->stats.add_dropped(0);
  }
  packet.context.reset();
  for (const auto& [node, input] : source_.edges) {
    if (node->type.role != Role::model) node->receive({frame, {}, input, packet.sent_ns});
  }
}

std::shared_ptr<FrameContext> FrameDispatcher::open_context(
    const std::shared_ptr<const Frame>& frame) {
  ++state_.frames_in_flight;
  latencies_.add_frame(frame->captured_ns);
  auto context = std::make_shared<FrameContext>(
      state_.plan.nodes.size(),
      [this, frame](FrameContext& ended) { close_context(frame, ended); });
  if (!frame->image) return context;
  if (uploader_ != nullptr) {
    const SharedImage uploaded = uploader_->call(&FrameUploader::upload, frame->image);
    context->on_gpu = uploaded.on_gpu;
    context->gpu = uploaded.gpu;
  } else if (state_.plan.isolation != thread_isolation) {
    context->shared_at = state_.shared_frames.put(*frame->image);
  }
  return context;
}

void FrameDispatcher::close_context(const std::shared_ptr<const Frame>& frame,
                                    FrameContext& context) {
  context.on_gpu.reset();
  context.shared_at.reset();
  for (size_t model = 0; model < models_.size(); ++model) {
    if (const Answer& answer = context.answers[models_[model]->position]; answer.result)
      latencies_.add_result(model, frame->id, answer.at_ns);
  }
  for (RunningNode* sink : joining_sinks_) {
    Packet packet{.frame = frame, .sent_ns = now_ns()};
    for (const size_t input : sink->plan.inputs) packet.joined.push_back(context.answers[input]);
    if (sink->type.input_policy == InputPolicy::joined_all) {
      sink->receive(std::move(packet));
    } else if (std::ranges::count(packet.joined, nullptr, &Answer::result) <
               std::ssize(packet.joined)) {
      const std::scoped_lock lock(joining_);
      // A frame that a dying worker held may come after later ones.
      if (frame->id < last_joined_) {
        sink->drop(packet);
        continue;
      }
      last_joined_ = frame->id;
      sink->receive(std::move(packet));
    }
  }
  --state_.frames_in_flight;
}

void FrameDispatcher::hand_to_models(const Packet& packet) const {
  for (const auto& [model, input] : first_models_)
    model->receive({packet.frame, {}, input, packet.sent_ns, packet.context});
}

void FrameDispatcher::keep_in_step() {
  while (true) {
    for (const auto& [model, input] : first_models_) model->queue.wait_until_wanted();
    const std::optional<Packet> packet = newest_frame_.pop();
    if (!packet) return;
    hand_to_models(*packet);
  }
}

void FrameDispatcher::close() {
  newest_frame_.close();
  if (lockstep_thread_.joinable()) lockstep_thread_.join();
}

}  // namespace headroom::flow
