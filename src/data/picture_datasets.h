// The datasets of pictures that are not sorted into classes.
#pragma once

#include "data/dataset.h"

namespace headroom {

DatasetType images_dataset();
DatasetType yolo_dataset();
DatasetType open_images_dataset();
DatasetType depth_dataset();
DatasetType video_dataset();

// What Kenning's datasets of objects take, and has no effect here.
inline ParameterSpecs kenning_object_parameters() {
  const std::string from_model = "The model's graph and preset decide the size.";
  const std::string by_coco = "Headroom scores by COCO's rules; quality.ap50 is at an IoU of 0.5.";
  return {inert_parameter("image_width", from_model), inert_parameter("image_height", from_model),
          inert_parameter("min_iou", by_coco), inert_parameter("max_preds", by_coco),
          inert_parameter("show_on_eval", "The report has pictures; --render writes all of them.")};
}

}  // namespace headroom
