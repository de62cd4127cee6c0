// Reads the part of a scenario that leads from a model's file to its runtime.
#pragma once

#include "app/scenario/source.h"

namespace headroom {

// Fills in the optimizers, the runtime, and the model's location and format.
void read_pipeline(const ScenarioSource& source, Scenario& scenario);

}  // namespace headroom
