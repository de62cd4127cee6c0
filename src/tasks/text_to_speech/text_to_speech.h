// Text to speech, with Piper's voices.
#pragma once

#include "tasks/task_type.h"

namespace headroom {

TaskType text_to_speech_task();

}  // namespace headroom
