// Ultralytics' YOLO: boxes, with masks or keypoints, before NMS or with none needed.
#pragma once

#include "tasks/detection/decoder.h"

namespace headroom {

ParameterSpecs yolo_parameters();
std::unique_ptr<Decoder> make_yolo_decoder(const Parameters& parameters);

}  // namespace headroom
