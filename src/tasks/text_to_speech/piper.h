#pragma once

#include "tasks/task_type.h"

namespace headroom {

// Speaks a text sentence by sentence, and gives each sentence's sound as a partial result.
std::unique_ptr<Pipeline> make_piper_pipeline(const Parameters& parameters);

}  // namespace headroom
