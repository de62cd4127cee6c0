// Ultralytics' checkpoints and exports say what they are for, and several tasks run them.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

// Returns the hooks that have Ultralytics' own package export its checkpoints, and its
// architectures with random weights. They serve a preset whose `architecture` is of that family.
ModelHooks ultralytics_hooks();

// Returns the task in Ultralytics' words, such as "detect" or "classify", if the model is one of
// theirs. A remote file is not downloaded for this, so its name has to tell.
Text ultralytics_task(const ModelFolder& folder);

// Returns `task`, `names`, `imgsz`, `kpt_shape`, `end2end` and `args`, as far as an export of
// Ultralytics has them.
Json read_ultralytics_metadata(const fs::path& model, const std::string& format);
// Returns those of the model, or of the original if a compiled file has lost them.
Json find_ultralytics_metadata(const FetchedModel& model, const Parameters& wrapper);
// Fills the input's size and the class names from them, where the user left those unset.
void adopt_ultralytics_basics(const FetchedModel& model, ModelSetup& setup, Progress& progress);

}  // namespace headroom
