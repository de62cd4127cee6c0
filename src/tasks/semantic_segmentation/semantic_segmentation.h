#pragma once

#include "tasks/task_type.h"

namespace headroom {

TaskType semantic_segmentation_task();

// Compares each pixel's class with the dataset's label maps.
std::unique_ptr<Scorer> make_region_scorer(ScorerSetup setup);

}  // namespace headroom
