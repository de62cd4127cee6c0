// Kenning's VideoDataset resizes and normalizes its frames itself. Here the preset does.
#pragma once

#include "app/scenario/source.h"

namespace headroom {

// Passes what the dataset says of its frames on to the model_wrapper, or notes that it has no
// effect.
void adopt_frame_parameters(const ScenarioSource& source, Scenario& scenario);

}  // namespace headroom
