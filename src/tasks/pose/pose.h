#pragma once

#include "tasks/presets.h"

namespace headroom {

// SimCC and heatmap models, which see one person at a time.
TaskType top_down_pose_task();
TaskType rtmo_task();

}  // namespace headroom
