#include "media/image/raw_pixels.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace headroom {
namespace {

// Two neighbours share their colour. V lies `step` bytes after U, as one luma does after another.
template <int step>
void convert_yuv_row(const uint8_t* luma, const uint8_t* chroma, int width, const YuvMatrix& matrix,
                     uint8_t* out) {
  const auto level = [](int sum) { return static_cast<uint8_t>(std::clamp(sum >> 16, 0, 255)); };
  const YuvMatrix m = matrix;
  for (int x = 0; x < width; x += 2) {
    const int u = chroma[x * step] - 128;
    const int v = chroma[(x + 1) * step] - 128;
    for (int i = x; i < x + 2; ++i) {
      const int y = (luma[i * step] - m.black) * m.luma + 32768;
      out[3 * i] = level(y + m.red_v * v);
      out[3 * i + 1] = level(y - m.green_u * u - m.green_v * v);
      out[3 * i + 2] = level(y + m.blue_u * u);
    }
  }
}

template <int step, int red, int green, int blue>
void reorder_row(const uint8_t* in, int width, uint8_t* out) {
  for (int x = 0; x < width; ++x) {
    out[3 * x] = in[step * x + red];
    out[3 * x + 1] = in[step * x + green];
    out[3 * x + 2] = in[step * x + blue];
  }
}

}  // namespace

YuvMatrix::YuvMatrix(const PixelLayout& layout) : black(layout.is_full_range ? 0 : 16) {
  const double red = layout.red_in_luma;
  const double blue = layout.blue_in_luma;
  const double green = 1 - red - blue;
  const double chroma = layout.is_full_range ? 2 : 2 * 255.0 / 224;
  const auto fixed = [](double value) { return static_cast<int>(std::lround(value * 65536)); };
  luma = fixed(layout.is_full_range ? 1 : 255.0 / 219);
  red_v = fixed(chroma * (1 - red));
  green_u = fixed(chroma * (1 - blue) * blue / green);
  green_v = fixed(chroma * (1 - red) * red / green);
  blue_u = fixed(chroma * (1 - blue));
}

size_t used_bytes(size_t available, const PixelLayout& layout) {
  constexpr std::array<size_t, 8> pixel_bytes = {3, 3, 4, 4, 1, 2, 2, 1};
  const auto [width, height] = layout.size;
  if (width <= 0 || height <= 0) throw InputError("a picture of {}x{} is empty", width, height);
  if (layout.is_yuv() && width % 2 != 0)
    throw InputError("a picture in YUV needs an even width, and this is {}", width);
  const size_t row = pixel_bytes.at(static_cast<size_t>(layout.format)) * width;
  if (layout.stride < row)
    throw InputError("rows of {} bytes cannot be {} bytes apart", row, layout.stride);
  const size_t rows = height + (layout.format == PixelFormat::nv12 ? (height + size_t{1}) / 2 : 0);
  const size_t needed = layout.stride * (rows - 1) + row;
  if (available < needed) {
    throw InputError("a picture of {}x{} takes {} bytes, and there are {}", width, height, needed,
                     available);
  }
  return needed;
}

Image to_colour(std::string_view bytes, const PixelLayout& layout) {
  used_bytes(bytes.size(), layout);
  const auto [width, height] = layout.size;
  const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
  const YuvMatrix matrix(layout);
  Image image(width, height, 3);
  for (int y = 0; y < height; ++y) {
    const uint8_t* in = first + y * layout.stride;
    uint8_t* out = image.row(y);
    switch (layout.format) {
      case PixelFormat::rgb: std::copy_n(in, 3 * width, out); break;
      case PixelFormat::bgr: reorder_row<3, 2, 1, 0>(in, width, out); break;
      case PixelFormat::rgba: reorder_row<4, 0, 1, 2>(in, width, out); break;
      case PixelFormat::bgra: reorder_row<4, 2, 1, 0>(in, width, out); break;
      case PixelFormat::grey: reorder_row<1, 0, 0, 0>(in, width, out); break;
      case PixelFormat::yuyv: convert_yuv_row<2>(in, in + 1, width, matrix, out); break;
      case PixelFormat::uyvy: convert_yuv_row<2>(in + 1, in, width, matrix, out); break;
      case PixelFormat::nv12:
        convert_yuv_row<1>(in, first + (height + y / 2) * layout.stride, width, matrix, out);
    }
  }
  return image;
}

}  // namespace headroom
