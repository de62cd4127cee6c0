// Optimizers that are named by their types alone, or not named at all.
#pragma once

#include "core/progress.h"
#include "dataset/dataset.h"
#include "scenario/machine.h"
#include "scenario/scenario.h"

namespace headroom {

// An override with this for its block holds a location, whose type of dataset is yet to be told.
inline constexpr const char* dataset_flag = "--dataset";
std::vector<Override> dataset_overrides(const Node& location, Content wanted);

// Replaces a scenario's optimizers. `origin` stands in errors.
Override chain_override(const std::vector<std::string>& types, const std::string& origin);

// What suits the scenario's platform and device, where the user has not said.
std::vector<Override> usual_optimizers(const Scenario& scenario, Machine& machine);

}  // namespace headroom
