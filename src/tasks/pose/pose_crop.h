// A pose model sees a part of a picture, which is cut as MMPose cuts it.
#pragma once

#include "media/image/warp.h"
#include "media/objects/object.h"

namespace headroom {

class PoseCrop {
 public:
  // Grows the box by the factor `padding`, and then to the input's proportions.
  PoseCrop(const Box& box, double padding, Size input);
  // Returns whether a box has an area, and lies within reach of any picture.
  static bool can_take(const Box& box);

  // With `udp`, the crop's edges are the centres of the outermost pixels.
  Warp sampling(bool udp, uint8_t outside) const;

  // These take shares of the crop's width and height to the picture's pixels.
  double image_x(double share) const { return centre_x_ + (share - 0.5) * width_; }
  double image_y(double share) const { return centre_y_ + (share - 0.5) * height_; }
  double area() const { return double{width_} * height_; }

 private:
  Size input_;
  // Single precision is MMPose's, and decides which way a position rounds.
  float centre_x_;
  float centre_y_;
  float width_;
  float height_;
};

inline Box whole_picture(Size image) {
  return {0, 0, static_cast<double>(image.width), static_cast<double>(image.height)};
}

}  // namespace headroom
