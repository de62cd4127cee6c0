// Chooses the device that a scenario leaves open. Every command and the library load their
// scenarios through here, so they all choose alike.
#pragma once

#include "app/scenario/source.h"
#include "optimize/machine.h"

namespace headroom {

// Fills in the device: the one that is named or implied, or else the machine's GPU if it has one.
// A GPU that is present and unusable is an error.
void choose_device(const ScenarioSource& source, Machine& machine, Scenario& scenario);

}  // namespace headroom
