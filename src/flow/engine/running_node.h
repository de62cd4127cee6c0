// A RunningNode holds a node's queue and statistics, and passes its results to the nodes after it.
#pragma once

#include <thread>

#include "flow/engine/box_picker.h"
#include "flow/engine/flow_state.h"
#include "flow/engine/packet_queue.h"

namespace headroom::flow {

class RunningNode final : public Port {
 public:
  struct Edge {
    RunningNode* node;
    size_t input;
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
  // A model has this if another model feeds it.
  std::optional<BoxPicker> box_picker;
  // Models in lockstep get the same frames, so that their results can be joined.
  bool is_in_lockstep = false;
  // A model has the first two, and a sink the third.
  std::unique_ptr<ModelNode> model;
  std::shared_ptr<const Legend> legend;
  std::unique_ptr<Sink> sink;
  std::thread thread;

  void receive(Packet packet);
  // Runs a model on one frame, ahead of its queue. `boxes` may be null.
  Answer ask(Frame frame, std::shared_ptr<const Result> boxes = {}, bool is_warmup = false);
  // Drops the packets that wait for this node, and all that come later.
  void abandon();

  std::optional<NodeModel> about() const;
  // A sink writes here what it has to report at its end.
  FlowNode ending;

  std::optional<Packet> next() override { return count_wait(queue.pop()); }
  std::optional<Packet> next_if_waiting() override { return count_wait(queue.pop(false)); }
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

  FlowState& state_;
  mutable std::mutex about_mutex_;
  std::optional<NodeModel> about_;
};

}  // namespace headroom::flow
