#pragma once

#include "tasks/task_type.h"

namespace headroom {

// Finds the entities in a text, such as names and places, with a model that tags each token.
TaskType tagging_task();

}  // namespace headroom
