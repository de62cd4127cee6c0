// A YOLO label file has a row for each object, in fractions of the picture's sides.
#pragma once

#include "data/sample.h"

namespace headroom {

inline constexpr int64_t max_yolo_classes = 100'000;

struct YoloFormat {
  // This is 0 if it is not known.
  int64_t class_count = 0;
  size_t keypoint_count = 0;
  // This is 2 for x and y, or 3 with visibility.
  size_t keypoint_values = 3;
};

struct YoloLabel {
  int64_t label = 0;
  Box box = {};
  std::vector<double> polygon = {};
  std::vector<Keypoint> keypoints = {};
};

// A row that repeats another is left out, as Ultralytics does. `origin` names the text in errors.
std::vector<YoloLabel> parse_yolo_labels(std::string_view text, const std::string& origin,
                                         const YoloFormat& format);

// Returns the row's object in pixels.
Annotation annotation_of(const YoloLabel& row, Size picture, bool with_mask, bool with_keypoints);

}  // namespace headroom
