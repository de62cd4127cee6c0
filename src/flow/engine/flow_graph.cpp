#include "flow/engine/flow_graph.h"

#include <future>

#include "flow/engine/local_model.h"
#include "flow/engine/worker_model.h"
#include "flow/nodes/model_service.h"

namespace headroom::flow {
namespace {

// For top and profilers.
void name_thread(const std::string& name) {
  pthread_setname_np(pthread_self(), name.substr(0, 15).c_str());
}

}  // namespace

FlowGraph::FlowGraph(FlowState& state)
    : state_(state),
      threads_(state.plan.nodes.size()),
      models_(threads_.size()),
      legends_(threads_.size()),
      sinks_(threads_.size()) {
  for (size_t position = 0; position < threads_.size(); ++position) {
    RunningNode& node = nodes_.emplace_back(state, position);
    for (size_t input = 0; input < node.plan.inputs.size() && !joins_results(node.plan); ++input)
      nodes_.at(node.plan.inputs[input]).edges.push_back({&node, input});
  }
  for (RunningNode& node : nodes_) {
    if (node.type.role == Role::source) dispatchers_.emplace_back(state, nodes_, node);
  }
}

void FlowGraph::throw_failure() const {
  if (const std::optional<Error> failure = state_.failure()) throw Error(*failure);
}

std::unique_ptr<ModelNode> FlowGraph::make_model(RunningNode& node) {
  if (!node.plan.job) return node.type.make_model(node.setup);
  if (state_.plan.isolation == thread_isolation) return make_local_model(node.plan, state_.gate);
  return make_worker_model(state_.plan, node.plan, node.setup, state_.shared_frames, state_.gate);
}

void FlowGraph::load_models() {
  for (RunningNode& node : nodes_) {
    if (node.type.role != Role::model) continue;
    const size_t at = node.position;
    std::promise<void> loaded;
    const std::future<void> has_loaded = loaded.get_future();
    threads_[at] = std::thread([this, &node, at, loaded = std::move(loaded)]() mutable {
      name_thread(node.plan.name);
      state_.guard(node.plan.name, [&] {
        NodeModel about = node.plan.about.value_or(NodeModel());
        models_[at] = make_model(node);
        legends_[at] = std::make_shared<const Legend>(models_[at]->load(about));
        node.describe(about);
      });
      const bool can_run = legends_[at] != nullptr;
      loaded.set_value();
      if (can_run) state_.guard(node.plan.name, [&] { models_[at]->run(node); });
      node.abandon();
    });
    has_loaded.wait();
    if (node.box_picker) {
      const size_t finder = node.plan.inputs[0];
      state_.guard(node.plan.name, [&] {
        node.box_picker->check_finds(nodes_[finder].plan.name, *legends_[finder]);
      });
    }
    throw_failure();
  }
}

void FlowGraph::open_sinks() {
  for (RunningNode& node : nodes_) {
    state_.guard(node.plan.name, [&] {
      if (node.plan.job && node.setup.parameters.has("service")) {
        services_.push_back(serve_model(node.setup, *legends_[node.position], [&node](Frame frame) {
          const Answer answer = node.ask(std::move(frame));
          if (answer.result) return answer.result;
          throw MachineError("{}",
                             answer.refusal.empty() ? "the model is not running" : answer.refusal);
        }));
      }
      if (node.type.role != Role::sink) return;
      for (const size_t input : node.plan.inputs) {
        const NodePlan& giver = nodes_[input].plan;
        const Input& given = node.setup.inputs.emplace_back(
            Input{giver.name, legends_[input], giver.job ? &giver.job->model_wrapper : nullptr});
        if (given.legend) check_accepts(node.plan, given.name, {given.legend->kind});
      }
      Sink& sink = *(sinks_[node.position] = node.type.make_sink(node.setup));
      threads_[node.position] = std::thread([this, &node, &sink] { run_sink(node, sink); });
    });
    throw_failure();
  }
}

void FlowGraph::run_sink(RunningNode& node, Sink& sink) {
  name_thread(node.plan.name);
  state_.guard(node.plan.name, [&] {
    while (const std::optional<Packet> packet = node.next()) {
      const int64_t start_ns = now_ns();
      sink.take(*packet);
      node.stats.add_frame(*packet->frame, packet->input, {.thread_ns = {now_ns() - start_ns}});
    }
  });
  node.abandon();
}

void FlowGraph::start_sources() {
  auto dispatcher = dispatchers_.begin();
  for (RunningNode& node : nodes_) {
    if (node.type.role != Role::source) continue;
    threads_[node.position] = std::thread([this, &node, &own = *dispatcher++] {
      name_thread(node.plan.name);
      state_.guard(node.plan.name, [&] {
        node.type.source(node.setup, std::bind_front(&FrameDispatcher::dispatch, &own));
      });
      node.stats.end_source();
      last_source_end_ns_ = now_ns();
      ++ended_sources_;
    });
  }
}

// Models come before all sinks, because the end of any frame's context may feed one.
void FlowGraph::drain(Record& record) {
  for (const Role role : {Role::source, Role::model, Role::sink}) {
    for (RunningNode& node : nodes_) {
      if (node.type.role != role) continue;
      node.queue.close();
      if (threads_[node.position].joinable()) threads_[node.position].join();
      if (const auto& sink = sinks_[node.position])
        state_.guard(node.plan.name, [&] { sink->finish(node.ending, record); });
    }
    if (role == Role::model) {
      for (FrameDispatcher& dispatcher : dispatchers_) dispatcher.count_unanswered();
    }
    if (role != Role::source) continue;
    services_.clear();
    for (FrameDispatcher& dispatcher : dispatchers_) dispatcher.close();
  }
}

std::vector<FlowNode> FlowGraph::describe(double duration_s) const {
  const TimeSpan span{state_.start_ns, duration_s,
                      have_sources_ended() ? last_source_end_ns_.load() : now_ns()};
  std::vector<FlowNode> nodes;
  for (const RunningNode& node : nodes_) {
    FlowNode& entry = nodes.emplace_back(node.ending);
    entry.name = node.plan.name;
    entry.type = node.plan.written_type;
    entry.role = name_of(node.type.role);
    for (const size_t input : node.plan.inputs) entry.inputs.push_back(nodes_[input].plan.name);
    entry.model = node.about();
    node.stats.write(span, entry);
  }
  return nodes;
}

std::vector<pid_t> FlowGraph::processes() const {
  std::vector<pid_t> all;
  for (const auto& model : models_) {
    if (model) std::ranges::copy(model->processes(), std::back_inserter(all));
  }
  return all;
}

}  // namespace headroom::flow
