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
  // These apply to YUV. It is otherwise BT.601, with levels from 16 to 235.
  double red_in_luma = 0.299;
  double blue_in_luma = 0.114;
  bool is_full_range = false;

  bool is_yuv() const { return format >= PixelFormat::yuyv; }
};

// The factors have 16 bits of fraction, so a CPU and a GPU give the same levels.
struct YuvMatrix {
  int black;
  int luma;
  int red_v;
  int green_u;
  int green_v;
  int blue_u;

  explicit YuvMatrix(const PixelLayout& layout);
};

// Returns how many bytes the picture spans, and refuses it if fewer are available.
size_t used_bytes(size_t available, const PixelLayout& layout);

Image to_colour(std::string_view bytes, const PixelLayout& layout);

}  // namespace headroom
