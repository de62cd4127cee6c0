// This is the only place outside a task's own folder that names it.
#include "tasks/classification/classification.h"
#include "tasks/depth/depth.h"
#include "tasks/detection/detection.h"
#include "tasks/embedding/embedding.h"
#include "tasks/features/features.h"
#include "tasks/plain_graph/plain_graph.h"
#include "tasks/pose/pose.h"
#include "tasks/segment_anything/sam.h"
#include "tasks/semantic_segmentation/semantic_segmentation.h"
#include "tasks/speech_to_text/speech_to_text.h"
#include "tasks/tagging/tagging.h"
#include "tasks/text_classification/text_classification.h"
#include "tasks/text_generation/language.h"
#include "tasks/text_to_image/text_to_image.h"
#include "tasks/text_to_speech/text_to_speech.h"
#include "tasks/ultralytics.h"

namespace headroom {

const std::vector<TaskType>& task_types() {
  // Language models come first, since their names alone tell them, with no download.
  static const std::vector<TaskType> types = {{.name = "none", .model = ultralytics_hooks()},
                                              language_task(),
                                              classification_task(),
                                              text_classification_task(),
                                              tagging_task(),
                                              embedding_task(),
                                              depth_task(),
                                              semantic_segmentation_task(),
                                              features_task(),
                                              text_to_image_task(),
                                              yolo_task(),
                                              yolact_task(),
                                              darknet_task(),
                                              detr_task(),
                                              top_down_pose_task(),
                                              rtmo_task(),
                                              sam_task(),
                                              sam2_task(),
                                              fast_sam_task(),
                                              whisper_task(),
                                              ctc_task(),
                                              text_to_speech_task(),
                                              plain_graph_task()};
  return types;
}

}  // namespace headroom
