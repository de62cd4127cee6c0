// Decides a text-to-image model's precision, whether it fits, and whether it gets a quality figure.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

ModelHooks diffusion_hooks();

}  // namespace headroom
