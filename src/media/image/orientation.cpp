#include "media/image/orientation.h"

#include <algorithm>

namespace headroom {

int exif_orientation(std::string_view exif) {
  constexpr size_t orientation_tag = 0x0112;
  constexpr size_t entry_size = 12;
  if (exif.starts_with("Exif") && exif.size() > 6) exif.remove_prefix(6);
  const bool big_endian = exif.starts_with("MM");
  const auto read = [&](size_t offset, size_t size) {
    size_t value = 0;
    for (size_t i = 0; i < size && offset + size <= exif.size(); ++i) {
      value = value * 256 + static_cast<uint8_t>(exif[offset + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };
  const size_t directory = read(4, 4);
  for (size_t index = 0, count = read(directory, 2); index < count; ++index) {
    const size_t entry = directory + 2 + index * entry_size;
    if (read(entry, 2) != orientation_tag) continue;
    const size_t code = read(entry + 8, 2);
    if (code >= 1 && code <= 8) return static_cast<int>(code);
  }
  return 1;
}

Image turn_upright(Image image, int orientation) {
  if (orientation == 1) return image;
  const bool transposed = orientation >= 5;
  const bool mirror_x =
      orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirror_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image result(transposed ? image.height : image.width, transposed ? image.width : image.height,
               image.channels);
  for (int y = 0; y < result.height; ++y) {
    uint8_t* target = result.row(y);
    for (int x = 0; x < result.width; ++x) {
      int source_x = transposed ? y : x;
      int source_y = transposed ? x : y;
      if (mirror_x) source_x = image.width - 1 - source_x;
      if (mirror_y) source_y = image.height - 1 - source_y;
      target = std::copy_n(image.row(source_y) + static_cast<size_t>(source_x) * image.channels,
                           image.channels, target);
    }
  }
  return result;
}

}  // namespace headroom
