#include <webp/decode.h>

#include <cstring>

#include "media/image/codecs.h"

namespace headroom {
namespace {

// After its header, a RIFF file is chunks of a name, a size and data padded to an even length.
std::string exif_chunk(std::string_view bytes) {
  for (size_t at = 12; at + 8 <= bytes.size();) {
    uint32_t size = 0;
    std::memcpy(&size, bytes.data() + at + 4, sizeof size);
    if (bytes.substr(at, 4) == "EXIF") return std::string(bytes.substr(at + 8, size));
    at += size_t{8} + size + size % 2;
  }
  return "";
}

}  // namespace

Decoded decode_webp(std::string_view bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  int width = 0;
  int height = 0;
  if (WebPGetInfo(data, bytes.size(), &width, &height) == 0) throw InputError("it is not WebP");
  Image image(width, height, 3);
  if (WebPDecodeRGBInto(data, bytes.size(), image.pixels.data(), image.pixels.size(), 3 * width) ==
      nullptr) {
    throw InputError("it is a damaged or animated WebP");
  }
  return {std::move(image), exif_chunk(bytes)};
}

}  // namespace headroom
