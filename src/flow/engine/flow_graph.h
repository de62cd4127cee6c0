// A FlowGraph runs each of a flow's nodes on a thread. It is never destroyed: the process ends with
// it.
#pragma once

#include "flow/engine/frame_dispatcher.h"

namespace headroom::flow {

class FlowGraph {
 public:
  explicit FlowGraph(FlowState& state);

  // These two throw the flow's failure, if a node fails.
  void load_models();
  void open_sinks();
  void start_sources();
  // Returns true if the flow has sources and all have ended, but for those that only add to others.
  bool have_sources_ended() const {
    return primary_sources_ > 0 && ended_sources_ == primary_sources_;
  }
  // Lets every node finish what it has, and adds what sinks have to say.
  void drain(Record& record);

  std::vector<FlowNode> describe(double duration_s) const;
  std::vector<pid_t> processes() const;

  std::deque<RunningNode>& nodes() { return nodes_; }
  const std::deque<RunningNode>& nodes() const { return nodes_; }
  FrameDispatcher& dispatcher() { return dispatchers_.at(0); }

 private:
  std::unique_ptr<ModelNode> make_model(RunningNode& node);
  // Starts the node's thread. What `work` throws fails the flow, and the node takes no more
  // packets.
  void start(RunningNode& node, std::function<void()> work);
  void list_inputs(RunningNode& node) const;
  void throw_failure() const;

  FlowState& state_;
  std::deque<RunningNode> nodes_;
  std::deque<FrameDispatcher> dispatchers_;
  std::vector<std::unique_ptr<ros::Server>> services_;
  size_t primary_sources_ = 0;
  std::atomic<size_t> ended_sources_ = 0;
  std::atomic<int64_t> last_source_end_ns_ = 0;
};

// Plays the first frames of the only source to each model alone, to all as fast as they go, and to
// all at the source's rate. The nodes' counts are then of that last part.
IsolationTrial run_isolation_trial(FlowState& state, FlowGraph& graph);

}  // namespace headroom::flow
