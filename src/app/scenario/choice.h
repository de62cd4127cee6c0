// Chooses what a scenario leaves open: the device, the runtime, and the optimizers of `auto`. Every
// command and the library load their scenarios through here, so they all choose alike.
#pragma once

#include "app/scenario/source.h"
#include "optimize/machine.h"
#include "runtime/registry.h"

namespace headroom {

// Fills in the device: the one that is named or implied, or else the machine's GPU if it has one.
// A GPU that is present and unusable is an error.
void choose_device(const ScenarioSource& source, Machine& machine, Scenario& scenario);

// On a GPU, replaces a runtime that the user did not name by the fastest that the machine has, and
// keeps the others as fallbacks. With `follows_optimizers`, the last optimizer's runtime stays
// first.
void choose_runtime(const ScenarioSource& source, bool follows_optimizers, Machine& machine,
                    Scenario& scenario);

// Returns the overrides that `--optimize auto` stands for. `plain` is the scenario with a plain
// ONNXCompiler, and `runtime` the one that the user named, if any.
std::vector<Override> usual_optimizers(const Scenario& plain, const RuntimeType* runtime,
                                       Machine& machine);

// Adds the slower variants that `auto` takes if the scenario's own cannot be built or is damaged.
// They keep the precision unless `precision_is_open`.
void add_auto_fallbacks(const ScenarioSource& source, bool precision_is_open, Machine& machine,
                        Scenario& scenario);

}  // namespace headroom
