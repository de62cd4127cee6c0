#pragma once

#include "media/objects/object.h"

namespace headroom {

// Returns COCO's 80 classes by their numbers, which run from 1 to 90 with gaps.
const Categories& coco_categories();

// Returns the same key for every spelling of a class in common use: "Dining table" and
// "diningtable", and Darknet's "sofa" and COCO's "couch".
std::string class_key(std::string_view name);

}  // namespace headroom
