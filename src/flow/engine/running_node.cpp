#include "flow/engine/running_node.h"

#include <future>

#include "flow/engine/box_picker.h"
#include "flow/engine/crops.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

// A model that fell behind a live source would work on old frames.
constexpr size_t live_capacity = 1;
constexpr size_t recording_capacity = 2;
// A sink rides out a slow write.
constexpr size_t sink_capacity = 8;
// Nothing that was said is dropped, unless a node falls minutes behind.
constexpr size_t sporadic_capacity = 64;

bool is_warmup(const Packet& packet) { return packet.context && packet.context->is_warmup; }

std::shared_ptr<const Result> whole_frame_as_box(Size size) {
  return std::make_shared<const Result>(
      Result{.objects = {{.box = {0, 0, static_cast<double>(size.width),
                                  static_cast<double>(size.height)}}},
             .legend = std::make_shared<const Legend>(Legend{.has_classes = false})});
}

}  // namespace

size_t RunningNode::Edge::source() const { return node->plan.links[input].source; }

RunningNode::RunningNode(FlowState& state, size_t at)
    : position(at),
      plan(state.plan.nodes.at(at)),
      type(plan.type()),
      setup{plan.name,    plan.block.parameters, {}, state.context, stats,
            plan.dataset, plan.in_sequence},
      state_(state),
      about_(plan.about) {
  if (type.joins_sources) joiner = std::make_unique<Joiner>(setup, plan.links.size());
}

void RunningNode::load() {
  const Input* before = plan.is_fed_by_model() ? &setup.inputs.at(0) : nullptr;
  if (plan.takes_boxes && before != nullptr) {
    if (!has_boxes(before->legend->kind))
      throw InputError("it takes boxes, and {} gives {}", before->node,
                       name_of(before->legend->kind));
    if (plan.job) BoxPicker(plan).check_finds(before->node, *before->legend);
  }
  NodeModel about = plan.about.value_or(NodeModel());
  Legend own = model->load(about);
  describe(about);
  annotates_ = plan.takes_boxes && plan.job && annotates_boxes(own.kind);
  if (plan.takes_boxes && before != nullptr) {
    if (annotates_) own = *before->legend;
    own.outputs.clear();
    own.has_attributes = annotates_ || before->legend->has_attributes;
  }
  legend = std::make_shared<const Legend>(std::move(own));
}

void RunningNode::run_sink() {
  const bool takes_results =
      any_of(setup.inputs, [](const Input& one) { return one.legend != nullptr; });
  while (const std::optional<Packet> packet = next()) {
    const int64_t start_ns = now_ns();
    try {
      sink->take(*packet);
    } catch (const Error& error) {
      if (!type.outlasts_failures || !packet->frame->is_live || !has_worked_ ||
          error.code() != ExitCode::machine_cannot)
        throw;
      if (!stats.is_lost.exchange(true))
        setup.log(fmt::format("{}; dropping frames until that passes", error.what()));
      stats.begin_fault(error.what());
      lose(*packet);
      continue;
    }
    settle();
    has_worked_ = true;
    if (stats.is_lost) {
      ++stats.restarts;
      setup.log("is back");
    }
    stats.add_frame(
        *packet->frame, counter_for(*packet),
        {.thread_ns = {now_ns() - start_ns},
         .counts_latency = !takes_results || packet->result || !packet->joined.empty()});
  }
}

size_t RunningNode::counter_for(const Packet& packet) const {
  return type.role == Role::sink ? plan.links.at(packet.input).giver : 0;
}

void RunningNode::receive(Packet packet) {
  if (joiner) return joiner->push(packet.input, std::move(packet.frame));
  const bool is_live = packet.frame->is_live;
  const size_t capacity = is_live && packet.frame->is_sporadic       ? sporadic_capacity
                          : type.role == Role::sink || type.is_light ? sink_capacity
                          : is_live                                  ? live_capacity
                                                                     : recording_capacity;
  const bool may_drop = is_live && !lockstep_sources.contains(packet.frame->source) &&
                        type.input_policy != InputPolicy::joined_all;
  if (type.input_policy != InputPolicy::each && packet.joined.empty())
    packet.joined = {{packet.result}};
  if (const std::optional<Packet> lost = queue.push(std::move(packet), capacity, may_drop))
    drop(*lost);
}

void RunningNode::drop(const Packet& packet) {
  if (!is_warmup(packet)) stats.add_dropped(counter_for(packet));
}

void RunningNode::warm_up(const Frame& frame) {
  const Size size = frame.image ? frame.size() : Size();
  const std::scoped_lock lock(warming_);
  if (!plan.job || contains(warm_sizes_, size)) return;
  warm_sizes_.push_back(size);
  const Signature signature = signature_of(plan.job->model_wrapper);
  // Only real frames have what such a model needs.
  if (signature.takes_any) return;
  std::shared_ptr<const Result> given;
  if (plan.takes_boxes) {
    given = whole_frame_as_box(size);
  } else if (plan.is_fed_by_model()) {
    given = std::make_shared<const Result>(Result{.others = warmup_values(signature.inputs)});
  }
  ask(frame, given, true);
  has_worked_ = true;
}

Answer RunningNode::ask(Frame frame, std::shared_ptr<const Result> given, bool is_warmup) {
  const auto answer = std::make_shared<std::promise<Answer>>();
  std::future<Answer> coming = answer->get_future();
  auto context = std::make_shared<FrameContext>(state_.plan.nodes.size(),
                                                [answer, at = position](FrameContext& ended) {
                                                  answer->set_value(std::move(ended.answers[at]));
                                                });
  context->is_request = true;
  context->is_warmup = is_warmup;
  if (state_.plan.isolation != thread_isolation && frame.image)
    context->shared_at = state_.shared_frames.put(*frame.image);
  queue.push_urgent({std::make_shared<const Frame>(std::move(frame)), std::move(given), 0, now_ns(),
                     std::move(context)});
  return coming.get();
}

void RunningNode::abandon() {
  for (const Packet& packet : queue.abandon()) drop(packet);
}

std::optional<Packet> RunningNode::count_wait(std::optional<Packet> packet) {
  if (!packet) return packet;
  if (in_hand_ == 0) progress_ns_ = now_ns();
  ++in_hand_;
  if (!is_warmup(*packet)) stats.add_wait(now_ns() - packet->sent_ns);
  return packet;
}

void RunningNode::settle() {
  progress_ns_ = now_ns();
  --in_hand_;
}

Text RunningNode::why_hung() const {
  const Count patience_ns = stats.patience_ns();
  if (!patience_ns || in_hand_ == 0) return {};
  const int64_t idle_ns = now_ns() - progress_ns_;
  if (idle_ns < *patience_ns) return {};
  return fmt::format("it has not finished a frame for {:.0f} s", to_seconds(idle_ns));
}

void RunningNode::deliver(Packet packet, Result result, const StageTimes& times) {
  const int64_t at_ns = now_ns();
  settle();
  has_worked_ = true;
  if (!result.legend) result.legend = annotates_ && packet.result ? packet.result->legend : legend;
  stats.add_frame(*packet.frame, 0, times,
                  has_boxes(result.legend->kind) ? std::ssize(result.objects) : Count());
  FrameContext& context = *packet.context;
  const auto shared = std::make_shared<const Result>(std::move(result));
  context.answers[position] = {shared, at_ns, times.total_ns()};
  if (context.is_request) return;
  const auto* text = shared->others.get_if<std::string>(text_value);
  bool is_last_model = true;
  for (const Edge& edge : edges) {
    if (edge.source() != packet.frame->source) continue;
    RunningNode& node = *edge.node;
    if (node.type.role == Role::sink) {
      node.receive({packet.frame, shared, edge.input, at_ns});
      continue;
    }
    is_last_model = false;
    if (!node.plan.takes_boxes && text != nullptr && trim(*text).empty()) {
      node.pass_over(context);
    } else {
      node.receive({packet.frame, shared, edge.input, at_ns, packet.context});
    }
  }
  if (is_last_model) {
    const bool is_shared = plan.sources.size() > 1;
    state_.gallery.offer(
        is_shared ? plan.name + "/" + setup.inputs.at(packet.input).source : plan.name,
        packet.frame, shared);
  }
}

void RunningNode::pass_over(FrameContext& context) {
  context.answers[position] = {std::make_shared<const Result>(Result{.legend = legend}), now_ns()};
  for (const auto& [node, input] : edges) {
    if (node->type.role == Role::model) node->pass_over(context);
  }
}

void RunningNode::reject(Packet packet, const Error& why) {
  FrameContext& context = *packet.context;
  const bool is_non_finite = why.code() == ExitCode::limit_missed;
  settle();
  if (!context.is_warmup && !context.is_request) stats.begin_fault(why.what());
  context.answers[position] = {.refusal = why.what(), .is_non_finite = is_non_finite};
  if (is_non_finite) {
    if (!context.is_warmup && ++stats.non_finite == 1)
      setup.log(fmt::format("{} for frame {}", why.what(), packet.frame->id));
  } else if (context.is_warmup ||
             (!context.is_request && (!packet.frame->is_live || !has_worked_))) {
    fail(InputError("cannot use frame {}: {}", packet.frame->id, why.what()));
  } else {
    setup.skip_malformed(why.what());
  }
}

void RunningNode::lose(Packet packet) {
  settle();
  drop(packet);
}

void RunningNode::fail(const Error& error) {
  state_.fail(plan.name, error);
  abandon();
}

void RunningNode::describe(const NodeModel& about) {
  const std::scoped_lock lock(about_mutex_);
  if (about_) about_ = about;
}

std::optional<NodeModel> RunningNode::about() const {
  const std::scoped_lock lock(about_mutex_);
  return about_;
}

}  // namespace headroom::flow
