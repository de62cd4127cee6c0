#pragma once

#include "tasks/detection/object_scorer.h"
#include "tasks/image_pipeline.h"
#include "tasks/pose/pose_crop.h"

namespace headroom {

// These are the parameters of images and of objects, less those of resizing, which the crop does.
ParameterSpecs pose_parameters();

// Top-down models and RTMO share this base: their input is a crop, and their results are people.
class PosePipeline : public ImagePipeline {
 public:
  struct Cropping {
    // A graph that leaves its sides open is fed this size.
    Size usual_size;
    double padding = 1;
    bool udp = false;
  };

  PosePipeline(const Parameters& parameters, Cropping cropping);

  std::string describe_preprocessing() const override;
  Legend legend() const override { return legend_; }
  void annotate(TaskResults& results) const override;

 protected:
  PoseCrop crop_of(const Box& box) const { return {box, cropping_.padding, format().size()}; }
  Warp sampling_of(const PoseCrop& crop) const { return crop.sampling(cropping_.udp, outside_); }
  // Runs the main graph on at most a batch of crops, and laps their preprocessing. The outputs may
  // stay on the GPU if the caller `reads_gpu`.
  Tensors run_crops(std::span<const Crop> crops, Runner& runner, bool reads_gpu = false) const;
  // The pipeline's `check` calls this. `class_name` is for a model whose classes have no names.
  void expect_keypoints(size_t count, const Text& class_name = {});
  // Returns all else that the AP depends on.
  virtual std::string describe_method() const = 0;

 private:
  ImageInput make_format(const TensorSpec& narrowed, const TensorSpec& declared,
                         Size timed) const override;
  // The graph is timed on a crop of the whole picture.
  void write_slot(const Image& image, const Tensor& input, int64_t slot) const override;

  Cropping cropping_;
  uint8_t outside_;
  Legend legend_;
};

}  // namespace headroom
