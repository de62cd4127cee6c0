// This resampling at fractional positions gives the pixels of OpenCV 4's linear warpAffine, which
// pose models are trained on.
#pragma once

#include "media/image/resize.h"

namespace headroom {

// Along one axis, pixel i of the result is read at `start + i * step` of the picture.
struct Sampling {
  double start = 0;
  double step = 1;
};

// Steps are not negative. What lies outside the picture has the level `outside`.
Image warp(const Image& image, Size size, Sampling across, Sampling down, uint8_t outside);

// This holds the arguments of a `warp`, and whether its result is then mirrored.
struct Warp {
  Sampling across;
  Sampling down;
  uint8_t outside = 0;
  bool is_mirrored = false;
};

Image warp(const Image& image, Size size, const Warp& how);

Image mirrored(const Image& image);

}  // namespace headroom
