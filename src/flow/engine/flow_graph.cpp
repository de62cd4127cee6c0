#include "flow/engine/flow_graph.h"

#include <future>

#include "flow/engine/model_nodes.h"
#include "flow/nodes/types.h"

namespace headroom::flow {

FlowGraph::FlowGraph(FlowState& state) : state_(state) {
  for (size_t position = 0; position < state.plan.nodes.size(); ++position) {
    RunningNode& node = nodes_.emplace_back(state, position);
    for (size_t input = 0; input < node.plan.links.size() && !joins_results(node.plan); ++input)
      nodes_.at(node.plan.links[input].giver).edges.push_back({&node, input});
  }
  for (RunningNode& node : nodes_) {
    if (node.type.role != Role::source) continue;
    if (!dispatchers_.emplace_back(state, nodes_, node).is_secondary()) ++primary_sources_;
    node.stats.begin_fault("it has given no frame yet", 0);
  }
}

void FlowGraph::list_inputs(RunningNode& node) const {
  for (const Link& link : node.plan.links) {
    const NodePlan& giver = nodes_[link.giver].plan;
    const std::string& source = nodes_[link.source].plan.name;
    node.setup.inputs.push_back({giver.sources.size() > 1 ? giver.name + "/" + source : giver.name,
                                 nodes_[link.giver].legend,
                                 giver.job ? &giver.job->model_wrapper : nullptr, giver.name,
                                 source});
  }
}

void FlowGraph::throw_failure() const {
  if (const std::optional<Error> failure = state_.failure()) throw Error(*failure);
}

std::unique_ptr<ModelNode> FlowGraph::make_model(RunningNode& node) {
  if (!node.plan.job) return node.type.make_model(node.setup);
  if (state_.plan.isolation == thread_isolation) return make_local_model(node.plan, state_.gate);
  return make_worker_model(state_, node.plan, node.setup);
}

void FlowGraph::start(RunningNode& node, std::function<void()> work) {
  node.thread = std::thread([this, &node, work = std::move(work)] {
    // top and profilers show this name.
    pthread_setname_np(pthread_self(), node.plan.name.substr(0, 15).c_str());
    state_.guard(node.plan.name, work);
    node.abandon();
  });
}

void FlowGraph::load_models() {
  for (RunningNode& node : nodes_) {
    if (node.type.role != Role::model) continue;
    const auto loaded = std::make_shared<std::promise<void>>();
    const std::future<void> has_loaded = loaded->get_future();
    start(node, [this, &node, loaded] {
      state_.guard(node.plan.name, [&] {
        list_inputs(node);
        node.model = make_model(node);
        node.load();
      });
      loaded->set_value();
      if (node.legend) node.model->run(node);
    });
    has_loaded.wait();
    throw_failure();
  }
}

void FlowGraph::open_sinks() {
  for (RunningNode& node : nodes_) {
    state_.guard(node.plan.name, [&] {
      if (node.plan.job && node.setup.parameters.has("service")) {
        services_.push_back(serve_model(node.setup, *node.legend, [&node](Frame frame) {
          const Answer answer = node.ask(std::move(frame));
          if (answer.result) return answer.result;
          throw MachineError("{}",
                             answer.refusal.empty() ? "the model is not running" : answer.refusal);
        }));
      }
      if (node.type.role != Role::sink) return;
      list_inputs(node);
      for (const Input& given : node.setup.inputs) {
        if (given.legend) check_accepts(node.plan, given.node, {given.legend->kind});
      }
      node.sink = node.type.make_sink(node.setup);
      start(node, [&node] { node.run_sink(); });
    });
    throw_failure();
  }
}

void FlowGraph::start_sources() {
  auto dispatcher = dispatchers_.begin();
  for (RunningNode& node : nodes_) {
    if (node.type.role != Role::source) continue;
    list_inputs(node);
    start(node, [this, &node, &own = *dispatcher++] {
      state_.guard(node.plan.name, [&] {
        const Emit emit = std::bind_front(&FrameDispatcher::dispatch, &own);
        node.joiner ? node.joiner->run(emit) : node.type.source(node.setup, emit);
      });
      node.stats.ended_ns = now_ns();
      for (const auto& [taker, input] : node.edges) {
        if (taker->joiner) taker->joiner->end(input);
      }
      if (own.is_secondary()) return;
      last_source_end_ns_ = node.stats.ended_ns.load();
      ++ended_sources_;
    });
  }
}

// Models come before all sinks, because the release of any frame's context may feed one.
void FlowGraph::drain(Record& record) {
  if (primary_sources_ < dispatchers_.size()) state_.context.stop();
  for (const Role role : {Role::source, Role::model, Role::sink}) {
    for (RunningNode& node : nodes_) {
      if (node.type.role != role) continue;
      node.queue.close();
      if (node.thread.joinable()) node.thread.join();
      if (node.sink) state_.guard(node.plan.name, [&] { node.sink->finish(node.ending, record); });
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
  for (const RunningNode& node : nodes_) {
    if (node.model) append(all, node.model->processes());
  }
  return all;
}

}  // namespace headroom::flow
