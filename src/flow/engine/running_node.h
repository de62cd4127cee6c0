// A RunningNode holds a node's queue and statistics, and passes its results to the nodes after it.
#pragma once

#include <thread>

#include "flow/engine/flow_state.h"
#include "flow/engine/packet_queue.h"
#include "flow/nodes/join.h"

namespace headroom::flow {

class RunningNode final : public Port {
 public:
  struct Edge {
    RunningNode* node;
    // This is the position of its link.
    size_t input;

    size_t source() const;
  };

  RunningNode(FlowState& state, size_t position);

  const size_t position;
  const NodePlan& plan;
  const NodeType& type;
  NodeStats stats;
  PacketQueue queue;
  // These are settled before any frame comes.
  NodeSetup setup;
  std::vector<Edge> edges;
  // Models in lockstep get the same frames of these sources, so that their results can be joined.
  std::set<size_t> lockstep_sources;
  std::unique_ptr<Joiner> joiner;
  // A model has the first two, and a sink the third.
  std::unique_ptr<ModelNode> model;
  std::shared_ptr<const Legend> legend;
  std::unique_ptr<Sink> sink;
  std::thread thread;

  void receive(Packet packet);
  // Counts a packet as dropped that the node has not taken.
  void drop(const Packet& packet);
  // Loads the model, once `setup` has its inputs.
  void load();
  // Gives a sink its packets until the queue is closed.
  void run_sink();
  // Runs a model on one frame, ahead of its queue. `given` is the result of the node before it.
  Answer ask(Frame frame, std::shared_ptr<const Result> given = {}, bool is_warmup = false);
  // Returns once the model has warmed up on a frame of this size, from whichever source.
  void warm_up(const Frame& frame);
  // Drops the packets that wait for this node, and all that come later.
  void abandon();

  std::optional<NodeModel> about() const;
  // Returns why the node counts as hung, if it does.
  Text why_hung() const;
  // A sink writes here what it has to report at its end.
  FlowNode ending;

  std::optional<Packet> next() override { return count_wait(queue.pop()); }
  std::optional<Packet> next_by(int64_t deadline_ns) override {
    return count_wait(queue.pop(deadline_ns));
  }
  void deliver(Packet packet, Result result, const StageTimes& times) override;
  void reject(Packet packet, const Error& why) override;
  void lose(Packet packet) override;
  void fail(const Error& error) override;
  void describe(const NodeModel& about) override;
  void set_absent(bool is_absent) override { queue.set_absent(is_absent); }

 private:
  // Gives the frame an empty result, since the model before this one had nothing to say.
  void pass_over(FrameContext& context);
  std::optional<Packet> count_wait(std::optional<Packet> packet);
  void settle();
  // A sink counts the frames of each node before it apart.
  size_t counter_for(const Packet& packet) const;

  FlowState& state_;
  mutable std::mutex about_mutex_;
  std::optional<NodeModel> about_;
  // The model adds attributes to the objects that it is given, which keep their legend.
  bool annotates_ = false;
  std::mutex warming_;
  std::vector<Size> warm_sizes_;
  // A model that has taken no frame cannot blame the frame that it refuses.
  std::atomic<bool> has_worked_ = false;
  // This counts the packets that the node has taken and not settled, as it has since that time.
  std::atomic<int64_t> in_hand_ = 0;
  std::atomic<int64_t> progress_ns_ = 0;
};

}  // namespace headroom::flow
