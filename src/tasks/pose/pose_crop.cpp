#include "tasks/pose/pose_crop.h"

#include <cmath>

namespace headroom {

PoseCrop::PoseCrop(const Box& box, double padding, Size input) : input_(input) {
  ensure(can_take(box), "a box with an area");
  const auto left = static_cast<float>(box.x);
  const auto top = static_cast<float>(box.y);
  const auto right = static_cast<float>(box.right());
  const auto bottom = static_cast<float>(box.bottom());
  centre_x_ = (left + right) / 2;
  centre_y_ = (top + bottom) / 2;
  width_ = (right - left) * static_cast<float>(padding);
  height_ = (bottom - top) * static_cast<float>(padding);
  const auto proportion = static_cast<float>(static_cast<double>(input.width) / input.height);
  if (width_ > height_ * proportion) {
    height_ = width_ / proportion;
  } else {
    width_ = height_ * proportion;
  }
}

bool PoseCrop::can_take(const Box& box) {
  constexpr double far = 1e9;
  const auto spans = [](double start, double length) {
    return std::abs(start) < far && std::abs(length) < far &&
           static_cast<float>(start + length) > static_cast<float>(start);
  };
  return spans(box.x, box.width) && spans(box.y, box.height);
}

Warp PoseCrop::sampling(bool udp, uint8_t outside) const {
  if (udp) {
    const auto along = [](float centre, float length, int pixels) {
      const float zoom = static_cast<float>(std::max(pixels - 1, 1)) / length;
      const float shift = zoom * (length / 2 - centre);
      return Sampling{-double{shift} / zoom, 1.0 / zoom};
    };
    return {along(centre_x_, width_, input_.width), along(centre_y_, height_, input_.height),
            outside};
  }
  // MMPose fits the map to the centre, the middle of the left edge, and a point as far below that.
  const float left = centre_x_ - width_ / 2;
  const float below = centre_y_ + (centre_x_ - left);
  const double step_x = (double{centre_x_} - left) * 2 / input_.width;
  const double step_y = (double{below} - centre_y_) * 2 / input_.width;
  return {{left, step_x}, {centre_y_ - step_y * input_.height / 2, step_y}, outside};
}

}  // namespace headroom
