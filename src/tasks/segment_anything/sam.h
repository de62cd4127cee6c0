#pragma once

#include "tasks/presets.h"

namespace headroom {

// sam, sam2 and fast_sam.
std::vector<TaskType> sam_tasks();

}  // namespace headroom
