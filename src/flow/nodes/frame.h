// What travels through a flow. A frame is decoded once, and every node shares it.
#pragma once

#include "data/selection.h"
#include "flow/ros/image_messages.h"
#include "record/values.h"
#include "tasks/result.h"

namespace headroom::flow {

// For a source that does not tell its own.
inline constexpr double usual_rate_hz = 30;

struct Frame {
  // In colour.
  std::shared_ptr<const Image> image;
  // By the monotonic clock. The header has the same moment by the wall clock, for others to read.
  int64_t captured_ns = 0;
  // It comes at a pace of its own, so a node that is busy goes without it.
  bool is_live = false;
  Number rate_hz = {};
  // Counted from 0 for each source.
  int64_t id = 0;
  int64_t decode_ns = 0;
  // Those that were lost since the one before.
  int64_t missed = 0;
  // The flow makes one for a frame that came with none.
  std::optional<ros::Header> header = {};
  // When a bag logged it.
  Count logged_ns = {};
  // Of a picture from a folder or a dataset.
  std::optional<Sample> sample = {};
  std::shared_ptr<const Selection> dataset = {};

  Size size() const { return {image->width, image->height}; }
};

inline Frame frame_of(Image image) {
  return {std::make_shared<const Image>(with_channels(std::move(image), 3))};
}

// What one model made of a frame.
struct Answer {
  // This is null if the model gave no result, and `refusal` may then say why.
  std::shared_ptr<const Result> result;
  int64_t at_ns = 0;
  int64_t work_ns = 0;
  std::string refusal;
};

// Tracks one frame through a flow's models, and calls `on_release` when the last one lets go of it.
struct FrameContext {
  FrameContext() = default;
  FrameContext(size_t node_count, std::function<void(FrameContext&)> on_release)
      : answers(node_count), on_release_(std::move(on_release)) {}
  FrameContext(const FrameContext&) = delete;
  FrameContext& operator=(const FrameContext&) = delete;
  ~FrameContext() {
    if (on_release_) on_release_(*this);
  }

  // These are the frame's pixels on the GPU numbered `gpu`, if they have been uploaded.
  std::shared_ptr<std::byte* const> on_gpu;
  int gpu = 0;
  // This is their offset in the memory that workers share, if models are isolated.
  std::shared_ptr<const int64_t> shared_at;
  // Each model writes only the answer at its own position in the plan.
  std::vector<Answer> answers;
  // Models warm up on such a frame, and no figure counts it.
  bool is_warmup = false;
  // The result of a request goes to whoever asked, and to no other node.
  bool is_request = false;

 private:
  std::function<void(FrameContext&)> on_release_;
};

struct Packet {
  std::shared_ptr<const Frame> frame;
  // Null for a bare frame.
  std::shared_ptr<const Result> result = {};
  // Which of the receiver's inputs it came by.
  size_t input = 0;
  int64_t sent_ns = 0;
  // For a model.
  std::shared_ptr<FrameContext> context = {};
  // For a sink that joins its inputs: the result of each, or null.
  std::vector<std::shared_ptr<const Result>> joined = {};
};

}  // namespace headroom::flow
