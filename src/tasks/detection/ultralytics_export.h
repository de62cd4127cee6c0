// Only Ultralytics' own package opens its checkpoints and builds its architectures. It writes an
// ONNX file, which is the model from then on.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

// Returns the hooks that export such a checkpoint, or such an architecture with random weights.
ModelHooks ultralytics_hooks();

}  // namespace headroom
