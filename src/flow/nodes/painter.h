// A Painter draws results on their frames and places those in time, for the sinks that make video.
#pragma once

#include "flow/nodes/node.h"

namespace headroom::flow {

// Adds the Painter's parameters and inputs to a type of sink.
NodeType with_painter(NodeType sink);

// Returns the frame with these results on it.
Image paint_results(const Frame& frame, std::span<const Answer> answers, double depth_opacity);

class Painter {
 public:
  explicit Painter(Parameters parameters) : parameters_(std::move(parameters)) {}

  Image paint(const Packet& packet) const;
  double rate_hz(const Frame& frame) const;
  // Returns the frame's time in the video, and must be called once for each frame. Live frames keep
  // their times, and others follow each other.
  double position_s(const Frame& frame);

 private:
  Parameters parameters_;
  int64_t count_ = 0;
  int64_t first_ns_ = 0;
};

}  // namespace headroom::flow
