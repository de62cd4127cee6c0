#include <png.h>

#include <csetjmp>
#include <cstring>

#include "media/image/codecs.h"
#include "media/image/orientation.h"

namespace headroom {
namespace {

// Labels are the numbers as they are stored: a palette's indices, or levels of any depth.
enum class PngContent { picture, grey16, labels };

// libpng reports errors by longjmp, so everything with a destructor lives here, out of its way.
struct PngDecoder {
  std::string_view rest;
  PngContent content = PngContent::picture;
  png_structp png = nullptr;
  png_infop info = nullptr;
  std::string error;
  Decoded result;

  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }
};

[[noreturn]] void png_failed(png_structp png, png_const_charp message) {
  static_cast<PngDecoder*>(png_get_error_ptr(png))->error = message;
  png_longjmp(png, 1);
}

void read_png_bytes(png_structp png, png_bytep target, size_t count) {
  std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest;
  if (count > rest.size()) png_error(png, "it is cut short");
  std::memcpy(target, rest.data(), count);
  rest.remove_prefix(count);
}

// libpng's simplified interface would apply gamma, which Pillow does not.
bool read_png_pixels(PngDecoder& decoder) {
  png_structp png = decoder.png;
  png_infop info = decoder.info;
  if (setjmp(png_jmpbuf(png)) != 0) return false;

  png_set_read_fn(png, &decoder, read_png_bytes);
  png_read_info(png, info);
  if (decoder.content == PngContent::labels) {
    png_set_packing(png);
    png_set_strip_alpha(png);
    if ((png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0) png_set_strip_16(png);
  } else if (decoder.content == PngContent::picture) {
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
  } else if (png_get_bit_depth(png, info) != 16 || png_get_channels(png, info) != 1) {
    png_error(png, "it is not a grey PNG of 16 bits");
  }
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);

  Image& image = decoder.result.image;
  image = Image(png_get_image_width(png, info), png_get_image_height(png, info),
                png_get_bit_depth(png, info) == 16 ? 2 : png_get_channels(png, info));
  for (int pass = 0; pass < passes; ++pass) {
    for (int y = 0; y < image.height; ++y) png_read_row(png, image.row(y), nullptr);
  }
  png_read_end(png, info);
  png_bytep exif = nullptr;
  png_uint_32 size = 0;
  if (png_get_eXIf_1(png, info, &size, &exif) != 0) decoder.result.exif.assign(exif, exif + size);
  return true;
}

Decoded decode_any_png(std::string_view bytes, PngContent content) {
  PngDecoder decoder{.rest = bytes, .content = content};
  decoder.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoder, png_failed,
                                       [](png_structp, png_const_charp /*warning*/) {});
  decoder.info = png_create_info_struct(decoder.png);
  if (decoder.info == nullptr) throw std::bad_alloc();
  if (!read_png_pixels(decoder)) throw InputError("{}", decoder.error);
  return std::move(decoder.result);
}

}  // namespace

Decoded decode_png(std::string_view bytes) { return decode_any_png(bytes, PngContent::picture); }

Image decode_grey16_png(std::string_view bytes) {
  Decoded decoded = decode_any_png(bytes, PngContent::grey16);
  return turn_upright(std::move(decoded.image), exif_orientation(decoded.exif));
}

Image decode_label_png(std::string_view bytes) {
  Decoded decoded = decode_any_png(bytes, PngContent::labels);
  return turn_upright(std::move(decoded.image), exif_orientation(decoded.exif));
}

std::string encode_png(const Image& image) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = image.width;
  png.height = image.height;
  png.format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  const int written =
      png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr);
  ensure(written != 0, "libpng to encode an image");
  bytes.resize(size);
  return bytes;
}

}  // namespace headroom
