#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "media/image/frame_memory.h"

namespace headroom {

// An image has eight bits a channel, row by row: grey, or red, green and blue.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 0;
  FrameVector<uint8_t> pixels;

  Image() = default;
  // Refuses sizes past the limit of 200 million pixels.
  Image(int64_t new_width, int64_t new_height, int channel_count);

  uint8_t* row(int y) { return pixels.data() + offset(y); }
  const uint8_t* row(int y) const { return pixels.data() + offset(y); }

 private:
  size_t offset(int y) const { return static_cast<size_t>(y) * width * channels; }
};

// Reads JPEG, PNG, GIF or WebP, told by content, and turns it upright. Like Pillow's
// convert("RGB"), it drops alpha and ignores colour profiles.
Image load_image(const fs::path& path);
Image decode_image(std::string_view bytes);
bool has_image_extension(const fs::path& path);

// Converts between grey and colour, with Pillow's weights.
Image with_channels(Image image, int channels);

std::string encode_png(const Image& image);
std::string encode_jpeg(const Image& image);

}  // namespace headroom
