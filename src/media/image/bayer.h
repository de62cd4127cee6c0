#pragma once

#include "media/image/image.h"

namespace headroom {

// Returns the colours of a sensor's grey mosaic, by bilinear interpolation. `order` names the
// colours of its first two pixels and of the two below them, as in "rggb".
Image demosaic(const Image& mosaic, std::string_view order);

}  // namespace headroom
