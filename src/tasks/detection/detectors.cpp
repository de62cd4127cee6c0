#include "tasks/detection/detectors.h"

#include "tasks/detection/darknet_config.h"
#include "tasks/detection/darknet_decoder.h"
#include "tasks/detection/detection.h"
#include "tasks/detection/detr_decoder.h"
#include "tasks/detection/ultralytics_export.h"
#include "tasks/detection/ultralytics_metadata.h"
#include "tasks/detection/yolact_decoder.h"
#include "tasks/detection/yolo_decoder.h"

namespace headroom {
namespace {

ResultKinds always(ResultKind kind) {
  return [kind](const Parameters&) { return std::vector{kind}; };
}

std::vector<ResultKind> kinds_of_head(const Parameters& parameters) {
  using enum ResultKind;
  const Text head = parameters.find<std::string>("head");
  if (!head) return {boxes, masks, poses};
  return {head == "segment" ? masks : head == "pose" ? poses : boxes};
}

}  // namespace

std::vector<TaskType> detection_tasks() {
  using enum ResultKind;
  ModelHooks yolo = ultralytics_hooks();
  yolo.adopt_metadata = adopt_ultralytics_metadata;
  return {detection_task("yolo", yolo_parameters(), 0.001, kinds_of_head, make_yolo_decoder, yolo),
          detection_task("yolact", yolact_parameters(), 0.05, always(masks), make_yolact_decoder),
          detection_task("darknet", darknet_parameters(), 0.001, always(boxes),
                         make_darknet_decoder, darknet_hooks()),
          // DETR comes from transformers alone, so no other config.json lies beside it by chance.
          detection_task("detr", detr_parameters(), 0, always(boxes), make_detr_decoder,
                         {.hub_config = HubConfig::beside_any_file})};
}

}  // namespace headroom
