#pragma once

#include "tasks/presets.h"

namespace headroom {

TaskType classification_task();

}  // namespace headroom
