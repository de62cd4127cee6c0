// A model's tensors do not show its preprocessing, its classes' names or its head. Its files may.
#pragma once

#include "model/source/model_files.h"

namespace headroom {

// Fills those of the wrapper's parameters that the user left unset, from Ultralytics' metadata,
// Darknet's .cfg file, or the configuration of timm or transformers. Converters lose these, so
// `model` is the original. Returns it, or the ONNX export of an Ultralytics module.
FetchedModel adopt_metadata(FetchedModel model, Scenario& scenario, Progress& progress);

}  // namespace headroom
