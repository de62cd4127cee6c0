#pragma once

#include "media/image/image.h"

namespace headroom {

// Returns EXIF's code, 1 to 8. It is 1, upright, if the data is missing or damaged.
int exif_orientation(std::string_view exif);
Image turn_upright(Image image, int orientation);

}  // namespace headroom
