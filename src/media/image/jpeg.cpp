#include <cstdio>
// jpeglib.h needs FILE declared first.
#include <jpeglib.h>
// And jerror.h needs jpeglib.h.
#include <jerror.h>

#include <array>
#include <csetjmp>
#include <memory>

#include "media/image/codecs.h"

namespace headroom {
namespace {

// libjpeg reports errors by longjmp, so everything with a destructor lives here, out of its way.
struct JpegDecoder {
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  std::jmp_buf on_error{};
  Decoded result;

  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg); }
};

[[noreturn]] void jpeg_failed(j_common_ptr jpeg) {
  std::longjmp(static_cast<JpegDecoder*>(jpeg->client_data)->on_error, 1);
}

// libjpeg only warns of a file that ends early, and fills the rest with grey.
void warn(j_common_ptr jpeg, int level) {
  if (level < 0 && jpeg->err->msg_code == JWRN_JPEG_EOF) jpeg_failed(jpeg);
}

bool read_jpeg_pixels(JpegDecoder& decoder, std::string_view bytes) {
  jpeg_decompress_struct& jpeg = decoder.jpeg;
  jpeg.err = jpeg_std_error(&decoder.errors);
  jpeg.client_data = &decoder;
  decoder.errors.error_exit = jpeg_failed;
  decoder.errors.emit_message = warn;
  if (setjmp(decoder.on_error) != 0) return false;

  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&jpeg, TRUE);
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with("Exif") && decoder.result.exif.empty()) decoder.result.exif = data;
  }
  Image& image = decoder.result.image;
  image = Image(jpeg.image_width, jpeg.image_height, jpeg.num_components);
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = image.row(static_cast<int>(jpeg.output_scanline));
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  return true;
}

// JPEG files hold CMYK inverted, as Adobe wrote it: 255 means no ink.
Image cmyk_to_rgb(const Image& cmyk) {
  Image rgb(cmyk.width, cmyk.height, 3);
  for (size_t i = 0; i < cmyk.pixels.size() / 4; ++i) {
    for (size_t channel = 0; channel < 3; ++channel) {
      rgb.pixels[3 * i + channel] =
          (cmyk.pixels[4 * i + channel] * cmyk.pixels[4 * i + 3] + 127) / 255;
    }
  }
  return rgb;
}

}  // namespace

Decoded decode_jpeg(std::string_view bytes) {
  JpegDecoder decoder;
  if (!read_jpeg_pixels(decoder, bytes)) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    decoder.errors.format_message(reinterpret_cast<j_common_ptr>(&decoder.jpeg), message.data());
    throw InputError("{}", message.data());
  }
  Image& image = decoder.result.image;
  if (image.channels == 4) image = cmyk_to_rgb(image);
  if (image.channels != 1 && image.channels != 3)
    throw InputError("it has {} channels", image.channels);
  return std::move(decoder.result);
}

// Into memory, and of a valid image, libjpeg has no error to report.
std::string encode_jpeg(const Image& image) {
  constexpr int quality = 82;
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.image_width = image.width;
  jpeg.image_height = image.height;
  jpeg.input_components = image.channels;
  jpeg.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  for (int y = 0; y < image.height; ++y) {
    auto* row = const_cast<uint8_t*>(image.row(y));
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(bytes, std::free);
  return {bytes, bytes + size};
}

}  // namespace headroom
