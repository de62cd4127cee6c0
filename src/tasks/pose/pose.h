#pragma once

#include "tasks/presets.h"

namespace headroom {

// A top-down model has a SimCC or heatmap head, and sees one person at a time.
TaskType top_down_pose_task();
TaskType rtmo_task();

}  // namespace headroom
