// What MMPose does to a picture's poses before it scores them.
#pragma once

#include <span>

#include "media/objects/object.h"

namespace headroom {

struct Pose {
  // With its box's score.
  Object person;
  // Of its crop, which distances between poses are measured against.
  double area = 0;
};

// Multiplies each score by the mean of its confident keypoints', and drops the poses whose object
// keypoint similarity to a better one is above `max_oks`. Best first. Only the keypoints that
// `sigmas` has a value for count.
std::vector<Object> rank_poses(std::vector<Pose> poses, std::span<const double> sigmas,
                               double max_oks);

}  // namespace headroom
