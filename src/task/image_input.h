// From a picture to a slot of an input tensor.
#pragma once

#include <array>

#include "core/parameters.h"
#include "core/tensor.h"
#include "image/resize.h"

namespace headroom {

ParameterSpecs image_input_parameters();

class ImageInput {
 public:
  // Takes the layout, channels and size from the graph where it has them.
  ImageInput(const Parameters& parameters, const TensorSpec& input);

  // With the batch axis left open.
  Shape shape() const;
  void write(const Image& image, const Tensor& input, int64_t slot) const;
  // As a report states it.
  std::string describe() const;

 private:
  void settle_geometry(const Parameters& parameters, const TensorSpec& input);
  void settle_values(const Parameters& parameters, const TensorSpec& input);
  Size scaled_size(const Image& image) const;

  bool channels_first_ = true;
  int channels_ = 3;
  Size size_;
  bool crops_ = true;
  double crop_fraction_ = 1;
  std::string filter_;

  bool bgr_ = false;
  double pixel_max_ = 1;
  std::vector<double> mean_;
  std::vector<double> std_;
  // The 256 values of each channel, already normalised and in the tensor's type.
  Tensor table_;
};

}  // namespace headroom
