#pragma once

#include "tasks/detection/decoder.h"
#include "tasks/presets.h"

namespace headroom {

std::vector<TaskType> detection_tasks();

}  // namespace headroom
