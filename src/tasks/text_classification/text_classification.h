#pragma once

#include "tasks/task_type.h"

namespace headroom {

// Classifies a text, or a pair of texts, with a model that takes token ids and an attention mask.
TaskType text_classification_task();

}  // namespace headroom
