// This is `optimize` for a model that gets its precision as it is fetched, and has no optimizers.
#pragma once

#include "app/run/run.h"

namespace headroom {

// Returns the path in the folder that the model is to get.
fs::path place_of_weights(const Scenario& scenario, const fs::path& folder);

// Makes the model, copies it to `place` unless that is empty, and scores it if there is a dataset.
Outcome quantize_and_judge(const Scenario& scenario, const fs::path& place, const Texts& command,
                           Progress& progress);

}  // namespace headroom
