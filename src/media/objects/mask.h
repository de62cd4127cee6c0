#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "media/image/plane.h"
#include "media/objects/object.h"

namespace headroom {

// Returns a row of a plane, which lasts until the next call.
using PlaneRows = std::function<std::span<const float>(int y)>;

// Returns the pixels above `threshold`, of a plane that lies at `window` in an image. The rest is
// outside.
Mask mask_above(const PlaneRows& rows, float threshold, Window window, Size image);
// Returns the pixels of a grey picture that are not 0.
Mask mask_of(const Image& grey);
// Each polygon is x, y, x, y, ... The pixels are those that COCO's own code gives.
Mask mask_of_polygons(std::span<const std::vector<double>> polygons, Size image);
// Returns a picture that is 255 inside the mask, and 0 outside.
Image mask_image(const Mask& mask);

// Returns the mask of a part of a picture as one of the whole, in which it lies at `left` and
// `top`.
Mask placed(const Mask& part, int left, int top, Size image);

int64_t area(const Mask& mask);
// The masks are of one size.
int64_t overlap(const Mask& a, const Mask& b);
double iou(const Mask& a, const Mask& b);
Box bounds(const Mask& mask);

// Returns COCO's text for the runs. Both readers refuse runs that do not fill the image exactly.
std::string compress_runs(const Mask& mask);
Mask mask_of_text(std::string_view text, Size image);
Mask mask_of_runs(std::vector<uint32_t> runs, Size image);

}  // namespace headroom
