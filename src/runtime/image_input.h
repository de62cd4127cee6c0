// Turns a picture into one slot of an input tensor.
#pragma once

#include <algorithm>
#include <array>

#include "base/parameters.h"
#include "base/tensor.h"
#include "media/image/resize.h"

namespace headroom {

inline constexpr int max_input_side = 16384;

ParameterSpecs image_input_parameters();
// Returns whether this resize_mode may leave the edges of a picture out.
bool takes_centre(const std::string& mode);

// Says where a picture lies in the model's input.
struct Placement {
  Size image;
  Size input;
  // This is the whole picture after resizing. It reaches past the input where that is a crop.
  Window window;

  double image_x(double input_x) const {
    return (input_x - window.left) * image.width / window.size.width;
  }
  double image_y(double input_y) const {
    return (input_y - window.top) * image.height / window.size.height;
  }
};

// Says what `ImageInput::write` does to a colour picture, so that a GPU can do it instead.
struct InputRecipe {
  struct Channel {
    int source = 0;
    // A level becomes level * scale + offset.
    float scale = 1;
    float offset = 0;
    float padding = 0;
  };

  Resampling resampling;
  // The resampling fills this part of the input, and the rest is padding.
  Window kept;
  bool channels_first = true;
  std::array<Channel, 3> channels = {};
};

// Knows how one graph takes pictures: at what size, in which layout, and with which values.
class ImageInput {
 public:
  // The layout, channels and size come from the graph where it has them. Pictures keep sizes of
  // their own only if it has `declared` open sides, and `size` is then that of the picture `timed`.
  ImageInput(const Parameters& parameters, const TensorSpec& input, const TensorSpec& declared,
             Size timed = usual_camera);

  static constexpr Size usual_camera{640, 480};

  // This is the position of its input among the graph's.
  size_t position = 0;

  Size size() const { return size_; }
  // The batch axis is left open.
  Shape shape() const;
  bool varies() const { return varies_; }
  // Returns the shape of a batch of one picture of this size.
  Shape shape_for(Size image) const;

  // Refuses a picture that is too narrow or too large for the resize_mode.
  void check_fits(Size image) const { place(image, varies_ ? own_size(image) : size_); }
  Placement placement(Size image, const Tensor& input) const;
  void write(const Image& image, const Tensor& input, int64_t slot) const;
  // Only normalizes, so the picture must have the tensor's size already.
  void write_pixels(const Image& image, const Tensor& input, int64_t slot) const;

  bool is_colour() const { return channels_ == 3; }
  // These two do what `write` and `write_pixels` do, for a model that takes colour.
  InputRecipe recipe(const Placement& placement) const;
  InputRecipe recipe() const;
  // Returns how far apart two neighbouring levels of a pixel can be in the input.
  double largest_step() const { return pixel_max_ / 255 / std::ranges::min(std_); }

  // Returns the preprocessing as a report states it.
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
  double pixel_max_ = 1;
  std::vector<double> mean_;
  std::vector<double> std_;
  // This holds the 256 values of each channel, already normalised and in the tensor's type.
  Tensor table_;
};

}  // namespace headroom
