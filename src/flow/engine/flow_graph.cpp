#include "flow/engine/flow_graph.h"

#include <future>

#include "flow/engine/model_nodes.h"
#include "flow/nodes/types.h"

namespace headroom::flow {

FlowGraph::FlowGraph(FlowState& state) : state_(state) {
  for (size_t position = 0; position < state.plan.nodes.size(); ++position) {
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
        NodeModel about = node.plan.about.value_or(NodeModel());
        node.model = make_model(node);
        node.legend = std::make_shared<const Legend>(node.model->load(about));
        node.describe(about);
        if (!node.box_picker) return;
        const RunningNode& finder = nodes_[node.plan.inputs[0]];
        node.box_picker->check_finds(finder.plan.name, *finder.legend);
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
      for (const size_t input : node.plan.inputs) {
        const NodePlan& giver = nodes_[input].plan;
        const Input& given = node.setup.inputs.emplace_back(Input{
            giver.name, nodes_[input].legend, giver.job ? &giver.job->model_wrapper : nullptr});
        if (given.legend) check_accepts(node.plan, given.name, {given.legend->kind});
      }
      node.sink = node.type.make_sink(node.setup);
      start(node, [&node] {
        while (const std::optional<Packet> packet = node.next()) {
          const int64_t start_ns = now_ns();
          node.sink->take(*packet);
          node.stats.add_frame(*packet->frame, packet->input, {.thread_ns = {now_ns() - start_ns}});
        }
      });
    });
    throw_failure();
  }
}

void FlowGraph::start_sources() {
  auto dispatcher = dispatchers_.begin();
  for (RunningNode& node : nodes_) {
    if (node.type.role != Role::source) continue;
    start(node, [this, &node, &own = *dispatcher++] {
      state_.guard(node.plan.name, [&] {
        node.type.source(node.setup, std::bind_front(&FrameDispatcher::dispatch, &own));
      });
      node.stats.ended_ns = last_source_end_ns_ = now_ns();
      ++ended_sources_;
    });
  }
}

// Models come before all sinks, because the release of any frame's context may feed one.
void FlowGraph::drain(Record& record) {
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
