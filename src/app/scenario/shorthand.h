// Optimizers that are named by their types alone, or not named at all.
#pragma once

#include "app/scenario/scenario.h"
#include "data/dataset.h"

namespace headroom {

// An override with this for its block holds a location, whose type of dataset is yet to be told.
inline constexpr const char* dataset_flag = "--dataset";
std::vector<Override> dataset_overrides(const Node& location, Content wanted);

// An override with this for its block holds a precision for the optimizers. If there are none, it
// adds an ONNXCompiler, which unlike one that the user names leaves the runtime open.
inline constexpr const char* precision_flag = "--precision";

// Replaces a scenario's optimizers. `origin` stands in errors.
Override chain_override(const std::vector<std::string>& types, const std::string& origin);

}  // namespace headroom
