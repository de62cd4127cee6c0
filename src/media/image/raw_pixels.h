// This converts pixels as cameras and ROS messages lay them out.
#pragma once

#include "media/image/resize.h"

namespace headroom {

enum class PixelFormat { rgb, bgr, rgba, bgra, grey, yuyv, uyvy, nv12 };

struct PixelLayout {
  PixelFormat format = PixelFormat::rgb;
  Size size;
  // The stride counts the bytes from one row to the next.
  size_t stride = 0;
  // These apply to YUV, which is otherwise BT.601, with levels from 16 to 235.
  bool is_bt709 = false;
  bool is_full_range = false;
};

// Refuses bytes that are too few for the layout.
Image to_colour(std::string_view bytes, const PixelLayout& layout);

}  // namespace headroom
