#pragma once

#include <optional>

#include "media/image/plane.h"

namespace headroom {

bool has_depth_extension(const fs::path& path);

// Reads a 16-bit grey PNG, a .npy or a .pfm file, told by content, and returns metres. A pixel that
// is not positive and finite becomes 0. Whole numbers need `units_per_metre`; real ones are metres
// without it.
Plane load_depth(const fs::path& path, std::optional<double> units_per_metre);

}  // namespace headroom
