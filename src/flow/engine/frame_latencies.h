// A frame's latency lasts until every model has a result for it or, if a model dropped it, for a
// later frame. So a slow model shows in the latency of all the frames that it went without.
#pragma once

#include <deque>

#include "flow/engine/flow_state.h"

namespace headroom::flow {

// Tracks the frames of one source. Any thread may use it.
class FrameLatencies {
 public:
  explicit FrameLatencies(FlowState& state) : state_(state) {}

  // Models are numbered from 0 in the order in which they are added, all before the first frame.
  void add_model() { unanswered_.push_back(0); }
  // Frames are numbered from 0 in the order in which they are added.
  void add_frame(int64_t captured_ns);
  void add_result(size_t model, int64_t frame, int64_t at_ns);
  // Counts the frames that still lack a result as having waited until now.
  void give_up();

 private:
  struct Waiting {
    int64_t captured_ns = 0;
    int64_t answered_ns = 0;
  };

  void count_oldest(int64_t end_ns);

  FlowState& state_;
  std::mutex mutex_;
  // It starts with the frame numbered `oldest_`.
  std::deque<Waiting> waiting_;
  int64_t oldest_ = 0;
  // For each model, the first frame that is newer than its newest result.
  std::vector<int64_t> unanswered_;
};

}  // namespace headroom::flow
