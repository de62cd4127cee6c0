// A Joiner gives each frame of its first input the values of the others' frames that are nearest in
// time. Any thread may use it.
#pragma once

#include <condition_variable>
#include <deque>

#include "flow/nodes/node.h"

namespace headroom::flow {

class Joiner {
 public:
  Joiner(const NodeSetup& setup, size_t input_count) : setup_(setup), inputs_(input_count) {}

  // A recording waits here for room, so that what it is joined with does not depend on speed.
  void push(size_t input, std::shared_ptr<const Frame> frame);
  void end(size_t input);
  // Gives joined frames until the first input has ended, or `emit` wants no more.
  void run(const Emit& emit);

 private:
  struct Waiting {
    std::deque<std::shared_ptr<const Frame>> frames;
    bool has_ended = false;
  };

  std::shared_ptr<const Frame> nearest_to(const Frame& frame, Waiting& input,
                                          std::unique_lock<std::mutex>& lock);
  std::optional<Frame> join_to(const Frame& first, std::unique_lock<std::mutex>& lock);

  const NodeSetup& setup_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Waiting> inputs_;
  bool is_closed_ = false;
};

// Returns the name in a joined frame of a value that a further input gives.
inline std::string joined_name(const std::string& value, const std::string& input) {
  return value == depth_value ? value : input;
}

}  // namespace headroom::flow
