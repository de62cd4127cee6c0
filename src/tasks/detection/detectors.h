#pragma once

#include "tasks/presets.h"

namespace headroom {

std::vector<TaskType> detection_tasks();

}  // namespace headroom
