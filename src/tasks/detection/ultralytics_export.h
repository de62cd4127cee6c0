// Only Ultralytics' own package opens its checkpoints and builds its architectures. It writes an
// ONNX file, which is the model from then on.
#pragma once

#include "model/source/model_files.h"

namespace headroom {

// Whether the model is such a checkpoint, or such an architecture with random weights.
bool is_ultralytics_module(const Scenario& scenario);

// `module` is a checkpoint, or has no file for random weights. The result is cached.
FetchedModel export_ultralytics(const FetchedModel& module, const Block& preset,
                                Progress& progress);

}  // namespace headroom
