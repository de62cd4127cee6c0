// This is the only place outside a task's own folder that names it.
#include "tasks/classification/classification.h"
#include "tasks/depth/depth.h"
#include "tasks/detection/detectors.h"
#include "tasks/features/features.h"
#include "tasks/pose/pose.h"
#include "tasks/segment_anything/sam.h"
#include "tasks/text_classification/text_classification.h"
#include "tasks/text_generation/language.h"
#include "tasks/text_to_image/text_to_image.h"

namespace headroom {

const std::vector<TaskType>& task_types() {
  static const std::vector<TaskType> types = [] {
    std::vector<TaskType> all = {{"none"}};
    all.push_back(classification_task());
    all.push_back(text_classification_task());
    all.push_back(depth_task());
    all.push_back(features_task());
    all.push_back(language_task());
    all.push_back(text_to_image_task());
    std::ranges::move(detection_tasks(), std::back_inserter(all));
    all.push_back(top_down_pose_task());
    all.push_back(rtmo_task());
    std::ranges::move(sam_tasks(), std::back_inserter(all));
    return all;
  }();
  return types;
}

}  // namespace headroom
