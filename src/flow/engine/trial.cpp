#include "flow/engine/flow_graph.h"
#include "flow/nodes/playback.h"

namespace headroom::flow {
namespace {

constexpr size_t trial_frames = 32;
constexpr size_t alone_runs = 100;

Number typical_of(const std::optional<Durations>& durations) {
  return !durations ? Number() : durations->p50_ms ? durations->p50_ms : durations->mean_ms;
}

class Trial {
 public:
  Trial(FlowState& state, FlowGraph& graph)
      : state_(state),
        graph_(graph),
        source_(*find_in(graph.nodes(), Role::source,
                         [](const RunningNode& node) { return node.type.role; })),
        duration_s_(state.plan.duration_s.value()) {}

  IsolationTrial run() {
    source_.type.source(source_.setup, [&](Frame frame) {
      if (frame.is_warmup) return true;
      frame.missed = 0;
      frame.logged_ns.reset();
      frame.dataset.reset();
      frames_.push_back(std::move(frame));
      return frames_.size() < trial_frames && !state_.context.is_stopping();
    });
    IsolationTrial trial{state_.plan.isolation};
    if (frames_.empty()) return trial;
    // The models get ready on it.
    play({}, 0);
    for (RunningNode& node : graph_.nodes()) {
      if (node.type.role == Role::model) trial.models.push_back({node.plan.name, time_alone(node)});
    }
    const int64_t start_ns = now_ns();
    const auto count = static_cast<double>(play({}, duration_s_ / 3));
    trial.frames_per_s = count / to_seconds(now_ns() - start_ns);

    trial.rate_hz = frames_[0].rate_hz.value_or(usual_rate_hz);
    for (RunningNode& node : graph_.nodes()) node.stats.reset();
    state_.take_latencies();
    state_.start_ns = now_ns();
    play(trial.rate_hz, duration_s_);
    trial.latency = state_.take_latencies();
    const std::vector<FlowNode> nodes = graph_.describe(duration_s_);
    const FlowNode& source = nodes[source_.position];
    trial.dropped = 0;
    for (TrialModel& model : trial.models) {
      const FlowNode& node = *find_in(nodes, model.name, &FlowNode::name);
      model.together_p50_ms = typical_of(node.work);
      trial.dropped = std::max(*trial.dropped, source.frames + source.dropped - node.frames);
    }
    return trial;
  }

 private:
  // Returns the number of frames, once the models are done with all.
  int64_t play(Number rate_hz, double duration_s) {
    const int64_t end_ns = now_ns() + to_ns(duration_s);
    int64_t count = 0;
    play_frames(source_.setup, {rate_hz, rate_hz.has_value(), true}, frames_, [&](Frame frame) {
      ++count;
      return graph_.dispatcher().dispatch(std::move(frame)) && now_ns() < end_ns;
    });
    while (state_.frames_in_flight > 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
    return count;
  }

  // Runs a model on the frame, with the boxes that the model before it finds.
  Answer answer(RunningNode& model, const Frame& frame) {
    RunningNode& giver = graph_.nodes()[model.plan.inputs.at(0)];
    if (&giver == &source_) return model.ask(frame);
    const auto found = answer(giver, frame).result;
    return found ? model.ask(frame, found) : Answer();
  }

  Number time_alone(RunningNode& model) {
    DurationCounts counts;
    const int64_t end_ns = now_ns() + to_ns(duration_s_ / 10);
    for (size_t run = 0;
         run < alone_runs && (run < 3 || now_ns() < end_ns) && !state_.context.is_stopping();
         ++run) {
      if (const auto given = answer(model, frames_[run % frames_.size()]); given.result)
        counts.add(given.work_ns);
    }
    return typical_of(summarize(counts));
  }

  FlowState& state_;
  FlowGraph& graph_;
  RunningNode& source_;
  double duration_s_;
  std::vector<Frame> frames_;
};

}  // namespace

IsolationTrial run_isolation_trial(FlowState& state, FlowGraph& graph) {
  return Trial(state, graph).run();
}

}  // namespace headroom::flow
