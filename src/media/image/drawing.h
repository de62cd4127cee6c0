// These functions draw a report's pictures. Images are in colour.
#pragma once

#include <array>

#include "media/image/plane.h"

namespace headroom {

using Colour = std::array<uint8_t, 3>;

// Neighbouring indices get colours that differ clearly.
Colour palette(int64_t index);

void draw_line(Image& image, double x0, double y0, double x1, double y1, int thickness,
               Colour colour);
void draw_dot(Image& image, double x, double y, double radius, Colour colour);

// Writes the digits in black on the colour. Each of their dots has a side of `scale` pixels.
void draw_number(Image& image, int64_t number, int left, int top, int scale, Colour colour);

// The colours run from dark blue for the least values to yellow for the greatest. Those not finite
// are black.
Image colour_plane(PlaneView plane);

// The result has the height of the left picture.
Image side_by_side(const Image& left, const Image& right);

}  // namespace headroom
