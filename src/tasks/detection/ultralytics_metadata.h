// Reads what Ultralytics' exports say of themselves.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

// Sets the head, the size and the class names, and refuses a preset that says otherwise.
void adopt_ultralytics_metadata(const FetchedModel& model, ModelSetup& setup, Progress& progress);

}  // namespace headroom
