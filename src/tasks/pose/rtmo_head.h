// Reads a whole picture's people out of RTMO's outputs, as MMDeploy exports them.
#pragma once

#include <span>

#include "base/tensor.h"
#include "tasks/pose/pose_crop.h"

namespace headroom {

class RtmoHead {
 public:
  struct Options {
    double score_threshold = 0.1;
    double max_iou = 0.65;
  };

  // Refuses other outputs than boxes with scores, and keypoints with scores. Here and below,
  // outputs are contiguous float32.
  RtmoHead(std::span<const Tensor> outputs, int64_t batch, Size input, Options options);

  size_t keypoint_count() const { return keypoint_count_; }
  // Returns the people, best first and in the picture's pixels.
  std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                             const PoseCrop& crop) const;

 private:
  Size input_;
  Options options_;
  // This one of the two outputs holds the boxes.
  size_t boxes_ = 0;
  size_t keypoint_count_ = 0;
};

}  // namespace headroom
