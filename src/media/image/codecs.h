// Each format has a decoder. They throw InputError with the cause, and the caller adds the file.
#pragma once

#include "media/image/image.h"

namespace headroom {

struct Decoded {
  Image image;
  std::string exif;
};

Decoded decode_jpeg(std::string_view bytes);
Decoded decode_png(std::string_view bytes);
// Returns the picture upright, with the high and the low byte as two channels.
Image decode_grey16_png(std::string_view bytes);
// Returns a palette's indices or grey levels as they are stored, with 16 bits as above, or colours.
Image decode_label_png(std::string_view bytes);
Decoded decode_gif(std::string_view bytes);
Decoded decode_webp(std::string_view bytes);

}  // namespace headroom
