#include "flow/engine/running_node.h"

#include <future>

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

}  // namespace

RunningNode::RunningNode(FlowState& state, size_t at)
    : position(at),
      plan(state.plan.nodes.at(at)),
      type(plan.type()),
      setup{plan.name,    plan.block.parameters, {}, state.context, stats,
            plan.dataset, plan.in_sequence},
      state_(state),
      about_(plan.about) {
  if (type.role == Role::model && !plan.inputs.empty() && plan.inputs[0] != plan.source &&
      signature_of(plan.job.value().model_wrapper).takes(boxes_value))
    box_picker.emplace(plan);
}

void RunningNode::receive(Packet packet) {
  const bool is_live = packet.frame->is_live;
  const size_t capacity = is_live && packet.frame->is_sporadic ? sporadic_capacity
                          : type.role == Role::sink            ? sink_capacity
                          : is_live                            ? live_capacity
                                                               : recording_capacity;
  const bool may_drop = is_live && !is_in_lockstep && type.input_policy != InputPolicy::joined_all;
  if (type.input_policy != InputPolicy::each && packet.joined.empty())
    packet.joined = {{packet.result}};
  if (std::optional<Packet> lost = queue.push(std::move(packet), capacity, may_drop))
    lose(std::move(*lost));
}

Answer RunningNode::ask(Frame frame, std::shared_ptr<const Result> boxes, bool is_warmup) {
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
  queue.push_urgent({std::make_shared<const Frame>(std::move(frame)), std::move(boxes), 0, now_ns(),
                     std::move(context)});
  return coming.get();
}

void RunningNode::abandon() {
  for (Packet& packet : queue.abandon()) lose(std::move(packet));
}

std::optional<Packet> RunningNode::count_wait(std::optional<Packet> packet) {
  if (packet && !is_warmup(*packet)) stats.add_wait(now_ns() - packet->sent_ns);
  return packet;
}

void RunningNode::deliver(Packet packet, Result result, const StageTimes& times) {
  const int64_t at_ns = now_ns();
  if (!result.legend) result.legend = legend;
  stats.add_frame(*packet.frame, 0, times,
                  has_boxes(result.legend->kind) ? std::ssize(result.objects) : Count());
  FrameContext& context = *packet.context;
  const auto shared = std::make_shared<const Result>(std::move(result));
  context.answers[position] = {shared, at_ns, times.total_ns()};
  if (context.is_request) return;
  for (const auto& [node, input] : edges) {
    if (node->type.role == Role::sink) {
      node->receive({packet.frame, shared, input, at_ns});
    } else if (node->box_picker) {
      node->receive({packet.frame, node->box_picker->pick(*shared), input, at_ns, packet.context});
    } else if (const auto* text = shared->others.get_if<std::string>(text_value);
               text && trim(*text).empty()) {
      node->pass_over(context);
    } else {
      node->receive({packet.frame, shared, input, at_ns, packet.context});
    }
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
  context.answers[position] = {.refusal = why.what(), .is_non_finite = is_non_finite};
  if (is_non_finite) {
    if (!context.is_warmup && ++stats.non_finite == 1)
      setup.log(fmt::format("{} for frame {}", why.what(), packet.frame->id));
  } else if (context.is_warmup || (!context.is_request && !packet.frame->is_live)) {
    fail(InputError("cannot use frame {}: {}", packet.frame->id, why.what()));
  } else {
    setup.skip_malformed(why.what());
  }
}

void RunningNode::lose(Packet packet) {
  if (!is_warmup(packet)) stats.add_dropped(packet.input);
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
