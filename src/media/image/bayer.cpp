#include "media/image/bayer.h"

namespace headroom {

Image demosaic(const Image& mosaic, std::string_view order) {
  const int width = mosaic.width;
  const int height = mosaic.height;
  if (std::min(width, height) < 2)
    throw InputError("a Bayer picture of {}x{} lacks a colour", width, height);
  Image image(width, height, 3);
  for (int y = 0; y < height; ++y) {
    // A mirror at the edge keeps each neighbour's colour.
    const uint8_t* above = mosaic.row(y > 0 ? y - 1 : 1);
    const uint8_t* below = mosaic.row(y + 1 < height ? y + 1 : y - 1);
    const uint8_t* own = mosaic.row(y);
    const std::string_view pair = order.substr(y % 2 == 0 ? 0 : 2, 2);
    const int green_parity = pair[0] == 'g' ? 0 : 1;
    // This is the channel of the row's other colour.
    const int here = pair[1 - green_parity] == 'r' ? 0 : 2;
    uint8_t* pixel = image.row(y);
    for (int x = 0; x < width; ++x, pixel += 3) {
      const int left = x > 0 ? x - 1 : 1;
      const int right = x + 1 < width ? x + 1 : x - 1;
      const int across = own[left] + own[right];
      const int down = above[x] + below[x];
      if (x % 2 == green_parity) {
        pixel[here] = (across + 1) / 2;
        pixel[1] = own[x];
        pixel[2 - here] = (down + 1) / 2;
      } else {
        pixel[here] = own[x];
        pixel[1] = (across + down + 2) / 4;
        pixel[2 - here] = (above[left] + above[right] + below[left] + below[right] + 2) / 4;
      }
    }
  }
  return image;
}

}  // namespace headroom
