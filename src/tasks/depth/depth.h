#pragma once

#include "tasks/presets.h"

namespace headroom {

TaskType depth_task();

}  // namespace headroom
