#include "media/image/drawing.h"

#include <algorithm>
#include <cmath>

namespace headroom {
namespace {

constexpr std::array<Colour, 10> distinct = {{{255, 87, 51},
                                              {46, 163, 255},
                                              {60, 210, 96},
                                              {255, 204, 0},
                                              {201, 96, 255},
                                              {0, 220, 210},
                                              {255, 112, 184},
                                              {176, 224, 48},
                                              {255, 152, 32},
                                              {128, 128, 255}}};

// Lightness rises all the way, so that the order also shows in grey.
constexpr std::array<Colour, 5> ramp = {
    {{16, 12, 72}, {104, 24, 140}, {204, 68, 104}, {248, 148, 48}, {250, 246, 130}}};

Colour ramp_at(float share) {
  const float position = share * (ramp.size() - 1);
  const size_t step = std::min(static_cast<size_t>(position), ramp.size() - 2);
  Colour colour{};
  for (size_t c = 0; c < 3; ++c) {
    colour[c] = static_cast<uint8_t>(
        std::lerp(ramp[step][c], ramp[step + 1][c], position - static_cast<float>(step)));
  }
  return colour;
}

}  // namespace

Colour palette(int64_t index) { return distinct[static_cast<uint64_t>(index) % distinct.size()]; }

void draw_number(Image& image, int64_t number, int left, int top, int scale, Colour colour) {
  // Each octal place is one of a digit's five rows of three dots.
  constexpr std::array<unsigned, 10> shapes = {075557, 026227, 071747, 071717, 055711,
                                               074717, 074757, 071111, 075757, 075717};
  const std::string digits = std::to_string(static_cast<uint64_t>(number));
  const int width = scale * (4 * static_cast<int>(digits.size()) + 1);
  for (int y = std::max(0, top); y < std::min(image.height, top + 7 * scale); ++y) {
    for (int x = std::max(0, left); x < std::min(image.width, left + width); ++x) {
      const int row = (y - top) / scale - 1;
      const int column = (x - left) / scale - 1;
      const bool is_ink =
          row >= 0 && row < 5 && column >= 0 && column % 4 < 3 &&
          ((shapes.at(digits[column / 4] - '0') >> (14 - 3 * row - column % 4)) & 1U) != 0;
      std::ranges::copy(is_ink ? Colour() : colour, image.row(y) + size_t{3} * x);
    }
  }
}

void draw_dot(Image& image, double x, double y, double radius, Colour colour) {
  if (!std::isfinite(x + y)) return;
  const auto within = [](double at, int size) {
    return static_cast<int>(std::clamp<double>(at, 0, size));
  };
  for (int row = within(y - radius, image.height); row < within(y + radius + 1, image.height);
       ++row) {
    for (int at = within(x - radius, image.width); at < within(x + radius + 1, image.width); ++at) {
      if (std::hypot(at + 0.5 - x, row + 0.5 - y) <= radius)
        std::ranges::copy(colour, image.row(row) + size_t{3} * at);
    }
  }
}

void draw_line(Image& image, double x0, double y0, double x1, double y1, int thickness,
               Colour colour) {
  const double length = std::hypot(x1 - x0, y1 - y0);
  if (!std::isfinite(length)) return;
  // A wild prediction must not take long to draw.
  const int steps = 1 + static_cast<int>(std::min(2 * length, 8.0 * (image.width + image.height)));
  for (int step = 0; step <= steps; ++step) {
    const double share = static_cast<double>(step) / steps;
    draw_dot(image, std::lerp(x0, x1, share), std::lerp(y0, y1, share),
             std::max(0.75, thickness / 2.0), colour);
  }
}

Image colour_plane(PlaneView plane) {
  const auto [width, height] = plane.size;
  float least = INFINITY;
  float most = -INFINITY;
  for (int y = 0; y < height; ++y) {
    for (const float value : std::span(plane.row(y), width)) {
      if (!std::isfinite(value)) continue;
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  Image image(width, height, 3);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const double value = plane.row(y)[x];
      if (!std::isfinite(value)) continue;
      const double share = most > least ? (value - least) / (double{most} - least) : 0;
      std::ranges::copy(ramp_at(static_cast<float>(share)), image.row(y) + size_t{3} * x);
    }
  }
  return image;
}

Image side_by_side(const Image& left, const Image& right) {
  const Image first = with_channels(left, 3);
  const auto width = std::max<int64_t>(1, int64_t{right.width} * left.height / right.height);
  const Image second =
      resize(with_channels(right, 3), {static_cast<int>(width), left.height}, "bilinear");
  Image both(first.width + width, first.height, 3);
  for (int y = 0; y < both.height; ++y) {
    std::copy_n(second.row(y), 3 * width,
                std::copy_n(first.row(y), size_t{3} * first.width, both.row(y)));
  }
  return both;
}

}  // namespace headroom
