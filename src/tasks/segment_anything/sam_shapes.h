// Says which shapes the task feeds SAM's decoder and memory, so that engines can be built for them.
#pragma once

#include "tasks/segment_anything/sam_settings.h"
#include "tasks/task_type.h"

namespace headroom {

// Does the job of TaskType::input_ranges. `batch` is the most prompts in one run of the decoder.
std::vector<ShapeRange> sam_side_shapes(const SamSettings& settings, int64_t batch, bool is_sam2,
                                        const std::vector<TensorSpec>& inputs);

}  // namespace headroom
