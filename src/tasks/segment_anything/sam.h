#pragma once

#include "tasks/presets.h"

namespace headroom {

TaskType sam_task();
TaskType sam2_task();
// FastSAM finds all objects as a YOLOv8 segmenter of one class does. A prompt selects among them.
TaskType fast_sam_task();

}  // namespace headroom
