#pragma once

#include "tasks/presets.h"

namespace headroom {

TaskType text_to_image_task();

ModelHooks diffusion_hooks();

}  // namespace headroom
