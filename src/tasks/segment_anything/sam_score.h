// Mean IoU: which of a picture's masks is held to which annotation, and the mean over pictures.
#pragma once

#include "record/quality.h"
#include "tasks/segment_anything/sam_settings.h"

namespace headroom {

class MeanIou {
 public:
  explicit MeanIou(SamSettings settings) : settings_(std::move(settings)) {}

  // Gives the picture's own mean, if it has anything to score.
  Number add(std::span<const Object> objects, const std::optional<Truth>& truth);

  // Empty if there is a figure.
  Text unscored_reason() const;
  void write(Quality& quality) const;

 private:
  std::vector<double> ious(std::span<const Object> objects, const Truth& truth) const;
  std::string method() const;

  struct Sum {
    double iou = 0;
    double objects = 0;
  };

  SamSettings settings_;
  bool saw_masks_ = false;
  // For each picture that was scored.
  std::vector<Sum> sums_;
};

}  // namespace headroom
