#pragma once

#include "tasks/presets.h"

namespace headroom {

// SimCC and heatmap models, which see one person at a time.
TaskType top_down_pose_task();
TaskType rtmo_task();

// Those two, and the same under the parameters of Kenning's wrappers.
std::vector<TaskType> pose_tasks();

}  // namespace headroom
