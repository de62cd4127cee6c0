#pragma once

#include "tasks/task_type.h"

namespace headroom {

// Turns a text into one vector, as sentence-transformers does, and a pair into their cosine too.
TaskType embedding_task();

}  // namespace headroom
