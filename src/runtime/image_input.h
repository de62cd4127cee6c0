// From a picture to a slot of an input tensor.
#pragma once

#include <array>

#include "base/parameters.h"
#include "base/tensor.h"
#include "media/image/resize.h"

namespace headroom {

inline constexpr int max_input_side = 16384;

ParameterSpecs image_input_parameters();
// Whether this resize_mode may leave the edges of a picture out.
bool takes_centre(const std::string& mode);

// Where a picture lies in the model's input.
struct Placement {
  Size image;
  Size input;
  // The whole picture, resized. It reaches past the input where that is a crop.
  Window window;

  double image_x(double input_x) const {
    return (input_x - window.left) * image.width / window.size.width;
  }
  double image_y(double input_y) const {
    return (input_y - window.top) * image.height / window.size.height;
  }
};

// What `ImageInput::write` does to a colour picture, for a GPU to do in its place.
struct InputRecipe {
  struct Channel {
    int source = 0;
    // A level becomes level * scale + offset.
    float scale = 1;
    float offset = 0;
    float padding = 0;
  };

  Resampling resampling;
  // The part of the input that the resampling fills. The rest is padding.
  Window kept;
  bool channels_first = true;
  std::array<Channel, 3> channels = {};
};

class ImageInput {
 public:
  // Takes the layout, channels and size from the graph where it has them. Only if it `declared`
  // open sides can pictures keep sizes of their own.
  ImageInput(const Parameters& parameters, const TensorSpec& input, const TensorSpec& declared);

  Size size() const { return size_; }
  // With the batch axis left open.
  Shape shape() const;
  bool varies() const { return varies_; }
  // A batch of one for this picture: of its own size, if that varies.
  Tensor allocate(const Image& image) const;
  // The same in the last call's memory, if it fits: fresh pages cost more than preprocessing does.
  Tensor room_for(const Image& image);

  Shape shape_for(Size image) const;

  Placement placement(Size image, const Tensor& input) const;
  // At the tensor's size.
  Placement write(const Image& image, const Tensor& input, int64_t slot) const;
  // Only normalizes, a picture that has the tensor's size already.
  void write_pixels(const Image& image, const Tensor& input, int64_t slot) const;

  bool is_colour() const { return channels_ == 3; }
  // These two are for a model that takes colour, and match the two above.
  InputRecipe recipe(const Placement& placement) const;
  InputRecipe recipe(Resampling to_whole_input) const;

  // As a report states it.
  std::string describe() const;

 private:
  void settle_geometry(const Parameters& parameters, const TensorSpec& input);
  void settle_resizing(const Parameters& parameters, const TensorSpec& declared);
  void settle_values(const Parameters& parameters, const TensorSpec& input);
  Size size_of_input(const Tensor& input) const;
  Size own_size(Size image) const;
  Window place(Size image, Size input) const;
  std::byte* address(const Tensor& input, int64_t slot, int channel, int y, int x) const;
  int source_channel(const Image& image, int channel) const;
  void copy(const Image& image, int left, int top, const Tensor& input, int64_t slot) const;
  void pad(Window kept, const Tensor& input, int64_t slot) const;

  std::string name_;
  bool channels_first_ = true;
  int channels_ = 3;
  Size size_;
  std::string mode_;
  bool varies_ = false;
  double crop_fraction_ = 1;
  bool crop_rounds_down_ = false;
  int short_side_ = 0;
  int long_side_ = 0;
  int multiple_ = 1;
  std::optional<int> pad_level_;
  std::string filter_;
  bool bgr_ = false;
  Tensor room_;
  double pixel_max_ = 1;
  std::vector<double> mean_;
  std::vector<double> std_;
  // The 256 values of each channel, already normalised and in the tensor's type.
  Tensor table_;
};

}  // namespace headroom
