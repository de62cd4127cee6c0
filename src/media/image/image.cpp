#include "media/image/image.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "media/image/codecs.h"
#include "media/image/orientation.h"

namespace headroom {
namespace {

constexpr int64_t max_pixels = 200'000'000;
constexpr size_t max_file_bytes = 512 * mebibyte;

Decoded decode(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  if (bytes.starts_with("GIF8")) return decode_gif(bytes);
  if (bytes.starts_with("RIFF")) return decode_webp(bytes);
  throw InputError("{}", bytes.empty() ? "it is empty" : "it is not JPEG, PNG, GIF or WebP");
}

}  // namespace

Image::Image(int64_t new_width, int64_t new_height, int channel_count)
    : width(static_cast<int>(new_width)),
      height(static_cast<int>(new_height)),
      channels(channel_count) {
  if (new_width < 1 || new_height < 1 || new_width > max_pixels / new_height) {
    throw InputError("{}x{} is empty or past the limit of 200 million pixels", new_width,
                     new_height);
  }
  pixels.resize(offset(height));
}

Image decode_image(std::string_view bytes) {
  Decoded decoded = decode(bytes);
  return turn_upright(std::move(decoded.image), exif_orientation(decoded.exif));
}

Image load_image(const fs::path& path) {
  const std::string bytes = read_file(path, max_file_bytes);
  try {
    return decode_image(bytes);
  } catch (const InputError& error) {
    throw InputError("cannot read the image {}: {}", path.string(), error.what());
  }
}

bool has_image_extension(const fs::path& path) {
  // With those that cannot be decoded: they must be refused, not passed over.
  constexpr std::array<std::string_view, 14> extensions = {
      ".jpg", ".jpeg", ".jfif", ".jpe",  ".png",  ".gif", ".webp",
      ".bmp", ".tif",  ".tiff", ".heic", ".avif", ".ppm", ".pgm"};
  return contains(extensions, extension_of(path));
}

Image with_channels(Image image, int channels) {
  if (image.channels == channels) return image;
  Image result(image.width, image.height, channels);
  const size_t count = static_cast<size_t>(image.width) * image.height;
  for (size_t i = 0; i < count; ++i) {
    if (channels == 3) {
      std::fill_n(&result.pixels[3 * i], 3, image.pixels[i]);
    } else {
      // ITU-R 601 luma in 16-bit fixed point.
      const uint8_t* rgb = &image.pixels[3 * i];
      result.pixels[i] = (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) / 65536;
    }
  }
  return result;
}

}  // namespace headroom
