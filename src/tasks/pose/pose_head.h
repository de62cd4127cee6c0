// Reads a person's keypoints out of the outputs of a model that sees that person's crop.
#pragma once

#include "tasks/pose/heatmap_peak.h"
#include "tasks/pose/pose_crop.h"

namespace headroom {

// A head gives heatmaps, or as SimCC does a row of bins for each keypoint and axis.
class PoseHead {
 public:
  struct Options {
    Refinement refinement = Refinement::quarter;
    int blur_kernel = 11;
  };

  // Tells the kind by the outputs' shapes, and refuses other shapes. Here and below, outputs are
  // contiguous float32.
  PoseHead(std::span<const Tensor> outputs, int64_t batch, Size input, Options options);

  bool is_simcc() const { return simcc_; }
  size_t keypoint_count() const { return keypoint_count_; }

  // Makes `outputs` the mean of themselves and of the mirrored crops', which is the flip test.
  // `opposites` has each keypoint's counterpart on the body's other side.
  void merge_mirrored(std::span<const Tensor> outputs, std::span<const Tensor> mirrored,
                      std::span<const size_t> opposites) const;
  // Returns the keypoints in the picture's pixels.
  std::vector<Keypoint> decode(std::span<const Tensor> outputs, int64_t slot,
                               const PoseCrop& crop) const;

 private:
  Options options_;
  bool simcc_ = false;
  // This one of SimCC's two outputs is for x.
  size_t across_ = 0;
  size_t keypoint_count_ = 0;
};

// Returns the opposites of COCO's 17 keypoints or Halpe's 26, and none for other counts.
std::vector<size_t> opposite_keypoints(size_t count);

}  // namespace headroom
