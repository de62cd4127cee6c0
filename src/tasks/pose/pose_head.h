// Reads a person's keypoints out of the outputs of a model that sees that person's crop.
#pragma once

#include "runtime/gpu_queue.h"
#include "tasks/pose/heatmap_peak.h"
#include "tasks/pose/pose_crop.h"

namespace headroom {

// A head gives heatmaps, or as SimCC does a row of bins for each keypoint and axis.
class PoseHead {
 public:
  struct Options {
    PeakRefinement refinement = PeakRefinement::quarter;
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
  // Returns whether `decode` also takes outputs that lie on the GPU, if it is given its queue.
  bool reads_gpu() const { return simcc_ || options_.refinement == PeakRefinement::quarter; }
  // Returns the keypoints of the batch's first crops, in the picture's pixels.
  std::vector<std::vector<Keypoint>> decode(std::span<const Tensor> outputs,
                                            std::span<const PoseCrop> crops,
                                            GpuQueue* gpu = nullptr) const;

 private:
  // Returns the first `count` keypoints of the batch, in shares of their crops.
  std::vector<Keypoint> find_points(std::span<const Tensor> outputs, size_t count,
                                    GpuQueue* gpu) const;

  Options options_;
  bool simcc_ = false;
  // This one of SimCC's two outputs is for x.
  size_t across_ = 0;
  size_t keypoint_count_ = 0;
};

// Returns the opposites of COCO's 17 keypoints or Halpe's 26, and none for other counts.
std::vector<size_t> opposite_keypoints(size_t count);

}  // namespace headroom
