// A FrameDispatcher numbers the frames of one source, uploads each once, and hands it to the nodes
// that take it.
#pragma once

#include <deque>

#include "flow/engine/frame_latencies.h"
#include "flow/engine/running_node.h"
#include "flow/nodes/source_gpu.h"

namespace headroom::flow {

class FrameDispatcher {
 public:
  FrameDispatcher(FlowState& state, std::deque<RunningNode>& nodes, RunningNode& source);

  // Passes a frame on, and returns whether the source should give more. Only the source's thread
  // may call it.
  bool dispatch(Frame frame);
  // Hands over the frame that still waits, if one does. Call it once the source has ended.
  void close();
  // Counts the frames that have no result as having waited until now. Call it once the models have
  // ended.
  void count_unanswered() { latencies_.give_up(); }

  // Returns whether the source only adds to the frames of others, so that it neither starts nor
  // ends the flow.
  bool is_secondary() const;

 private:
  void start_with(Frame& frame);
  void warm_up(const RunningNode& source, const Frame& frame) const;
  SourceGpu* open_gpu();
  void prepare_uploads(const Frame& frame);
  void pass_on(Frame frame);
  std::shared_ptr<FrameContext> open_context(const std::shared_ptr<const Frame>& frame);
  void close_context(const std::shared_ptr<const Frame>& frame, FrameContext& context);
  void hand_to_models(const Packet& packet) const;
  void keep_in_step();

  FlowState& state_;
  std::deque<RunningNode>& nodes_;
  RunningNode& source_;
  FrameLatencies latencies_{state_};
  // All of `models_` work on this source's frames. `first_models_` take them from the source
  // itself.
  std::vector<RunningNode*> models_;
  std::vector<RunningNode::Edge> first_models_;
  std::vector<RunningNode*> joining_sinks_;
  std::optional<SourceGpu> gpu_;
  // This is null unless a model prepares its input on the GPU.
  SourceGpu* uploader_ = nullptr;
  int64_t count_ = 0;
  int64_t start_ns_ = 0;
  bool is_catching_up_ = true;

  // In lockstep, the newest live frame waits here until every model is ready for it.
  PacketQueue newest_frame_;
  std::thread lockstep_thread_;
  std::mutex joining_;
  int64_t last_joined_ = -1;
};

// Returns whether a sink gets a packet once all models are done with a frame, and not one from each
// input.
bool joins_results(const NodePlan& node);

}  // namespace headroom::flow
