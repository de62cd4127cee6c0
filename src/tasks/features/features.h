#pragma once

#include "tasks/presets.h"

namespace headroom {

// A backbone, whose first output is the answer. There is nothing to score it against.
TaskType features_task();

}  // namespace headroom
