#pragma once

#include <span>

#include "media/objects/object.h"

namespace headroom {

// This is greedy non-maximum suppression, as in torchvision. It returns the indices of at most
// `most` objects, best first, none of which overlaps a better one (of its class, if `by_class`) by
// more than `max_iou`.
std::vector<size_t> suppress(std::span<const Object> objects, double max_iou, bool by_class,
                             size_t most);

}  // namespace headroom
