#pragma once

#include "tasks/task_type.h"

namespace headroom {

// The model takes a sample's pictures and tensors by their names, and gives its outputs as they
// are.
TaskType plain_graph_task();

}  // namespace headroom
