#include "media/value.h"

namespace headroom {

SharedImage cut_out(const SharedImage& image, Window window) {
  const ptrdiff_t channels = image.pixels.channels();
  const auto cut = [whole = image.pixels, window, channels] {
    const Image& source = *whole;
    Image pixels(window.size.width, window.size.height, source.channels);
    for (int y = 0; y < pixels.height; ++y)
      std::copy_n(source.row(window.top + y) + channels * window.left, channels * pixels.width,
                  pixels.row(y));
    return pixels;
  };
  SharedImage part{{window.size, image.pixels.channels(), cut}};
  if (!image.on_gpu) return part;
  part.gpu = image.gpu;
  part.gpu_width = image.gpu_width > 0 ? image.gpu_width : image.size().width;
  const auto place = std::make_shared<std::pair<std::byte*, decltype(image.on_gpu)>>(
      *image.on_gpu + channels * (int64_t{window.top} * part.gpu_width + window.left),
      image.on_gpu);
  part.on_gpu = {place, &place->first};
  return part;
}

}  // namespace headroom
