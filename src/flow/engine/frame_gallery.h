// Keeps a few of a flow's frames with their results, for its report. Any thread may use it.
#pragma once

#include <deque>
#include <mutex>

#include "flow/nodes/frame.h"
#include "record/outputs.h"

namespace headroom::flow {

class FrameGallery {
 public:
  explicit FrameGallery(size_t capacity) : capacity_(capacity) {}

  void offer(const std::string& node, std::shared_ptr<const Frame> frame,
             std::shared_ptr<const Result> result);
  std::vector<Picture> draw() const;

 private:
  struct Kept {
    std::string node;
    std::shared_ptr<const Frame> frame;
    std::shared_ptr<const Result> result;
  };

  size_t capacity_;
  mutable std::mutex mutex_;
  std::deque<Kept> kept_;
  int64_t count_ = 0;
  int64_t next_ = 0;
};

}  // namespace headroom::flow
