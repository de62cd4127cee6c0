// What a report's pictures are drawn with. Images are in colour.
#pragma once

#include <array>

#include "media/image/plane.h"

namespace headroom {

using Colour = std::array<uint8_t, 3>;

// Neighbours differ clearly.
Colour palette(int64_t index);

void draw_line(Image& image, double x0, double y0, double x1, double y1, int thickness,
               Colour colour);
void draw_dot(Image& image, double x, double y, double radius, Colour colour);

// From dark blue for the least values to yellow for the greatest. Those not finite are black.
Image colour_plane(PlaneView plane);

// At the first one's height.
Image side_by_side(const Image& left, const Image& right);

}  // namespace headroom
