#pragma once

#include <span>

#include "media/image/image.h"
#include "media/objects/object.h"

namespace headroom {

// Returns a copy in colour with each object's mask, box, track and keypoints. Points that score
// less than `keypoint_threshold` are left out. The first 17 are joined as COCO's skeleton.
Image draw_objects(const Image& image, std::span<const Object> objects, double keypoint_threshold);
// Returns a copy in colour in which each mask has its class's colour.
Image draw_regions(const Image& image, std::span<const Object> regions);

}  // namespace headroom
