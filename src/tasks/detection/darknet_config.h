// Reads the [yolo] sections of Darknet's .cfg file, which hold what its grids do not show.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

// Returns the hooks that take the anchors from a .cfg file beside the model.
ModelHooks darknet_hooks();

}  // namespace headroom
