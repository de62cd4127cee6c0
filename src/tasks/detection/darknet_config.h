// The [yolo] sections of Darknet's .cfg file, which hold what its grids do not show.
#pragma once

#include "base/files.h"

namespace headroom {

// The finest grid's first.
struct DarknetHeads {
  std::vector<double> anchors;
  std::vector<double> scale_x_y;
};

DarknetHeads read_darknet_config(const fs::path& file);

}  // namespace headroom
