// These functions expand the flags that stand for whole blocks into overrides.
#pragma once

#include "app/scenario/scenario.h"
#include "tasks/task_type.h"

namespace headroom {

// An override with this for its block holds a location, whose type of dataset is yet to be told.
inline constexpr const char* dataset_flag = "--dataset";
// Returns the overrides that name a dataset for the task at the location.
std::vector<Override> dataset_overrides(const Node& location, const TaskType& task);

// An override with this for its block holds a precision for the optimizers. If there are none, it
// adds an ONNXCompiler, which unlike one that the user names leaves the runtime open.
inline constexpr const char* precision_flag = "--precision";

// Returns an override that replaces a scenario's optimizers. Errors name `origin` as its place.
Override chain_override(const Texts& types, const std::string& origin);

}  // namespace headroom
