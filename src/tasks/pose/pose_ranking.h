// MMPose does this to a picture's poses before it scores them.
#pragma once

#include <span>

#include "media/objects/object.h"

namespace headroom {

struct Pose {
  // The person's score is that of the box.
  Object person;
  // Distances between poses are measured against the crop's area.
  double area = 0;
};

// Multiplies each score by the mean of its confident keypoints', and drops the poses whose object
// keypoint similarity to a better one is above `max_oks`. Best first. Only the keypoints that
// `sigmas` has a value for count.
std::vector<Object> rank_poses(std::vector<Pose> poses, std::span<const double> sigmas,
                               double max_oks);

}  // namespace headroom
