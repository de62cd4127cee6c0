#pragma once

#include "tasks/detection/object_results.h"
#include "tasks/pose/pose_crop.h"

namespace headroom {

// Those of images and of objects, less the ones about resizing, which the crop does.
ParameterSpecs pose_parameters();
// For each of `specs` that has no value.
void fill_defaults(const ParameterSpecs& specs, Parameters& parameters);

// What top-down models and RTMO share: their input is a crop, and their results are people.
class PoseTask : public Task {
 public:
  struct Cropping {
    // For a graph that leaves its sides open.
    Size usual_size;
    double padding = 1;
    bool udp = false;
  };

  PoseTask(TaskSetup setup, Cropping cropping);

  Shape input_shape(const TensorSpec& narrowed, const TensorSpec& declared) override;
  // Crops the largest marked person if the task crops by annotations, and else the whole picture.
  void preprocess(const LoadedSample& loaded, const Tensor& input, int64_t slot) const override;
  std::string describe_preprocessing() const override;
  void report(TaskResults& record) const override;
  void finish() override;
  Legend legend() const override { return results_.value().legend(); }

 protected:
  PoseCrop crop_of(const Box& box) const { return {box, cropping_.padding, image_input().size()}; }
  Warp sampling_of(const PoseCrop& crop) const { return crop.sampling(cropping_.udp, outside_); }
  Image cut(const Image& image, const PoseCrop& crop) const;
  void expect_keypoints(size_t count);
  ObjectResults& results() { return results_.value(); }
  // All else that the AP depends on.
  virtual std::string describe_method() const = 0;

 private:
  Cropping cropping_;
  uint8_t outside_;
  std::optional<ObjectResults> results_;
};

}  // namespace headroom
