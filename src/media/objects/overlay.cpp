#include "media/objects/overlay.h"

#include "media/image/drawing.h"

namespace headroom {
namespace {

// Face, arms, trunk and legs. Odd numbers are the left side.
constexpr std::array<std::array<size_t, 2>, 16> limbs = {{{0, 1},
                                                          {0, 2},
                                                          {1, 3},
                                                          {2, 4},
                                                          {5, 7},
                                                          {7, 9},
                                                          {6, 8},
                                                          {8, 10},
                                                          {5, 6},
                                                          {5, 11},
                                                          {6, 12},
                                                          {11, 12},
                                                          {11, 13},
                                                          {13, 15},
                                                          {12, 14},
                                                          {14, 16}}};

void tint(Image& image, const Mask& mask, Colour colour) {
  int64_t at = 0;
  for (size_t run = 0; run < mask.runs.size(); at += mask.runs[run++]) {
    for (int64_t i = at; run % 2 == 1 && i < at + mask.runs[run]; ++i) {
      uint8_t* pixel = &image.pixels[3 * (i % mask.height * mask.width + i / mask.height)];
      for (size_t c = 0; c < 3; ++c) pixel[c] = (pixel[c] + colour[c]) / 2;
    }
  }
}

void draw_box(Image& image, const Box& box, int thickness, Colour colour) {
  for (const double x : {box.x, box.right()})
    draw_line(image, x, box.y, x, box.bottom(), thickness, colour);
  for (const double y : {box.y, box.bottom()})
    draw_line(image, box.x, y, box.right(), y, thickness, colour);
}

void draw_pose(Image& image, const std::vector<Keypoint>& points, double threshold, int thickness) {
  for (const auto& [from, to] : limbs) {
    if (points.size() < 17 || std::min(points[from].score, points[to].score) < threshold) continue;
    draw_line(image, points[from].x, points[from].y, points[to].x, points[to].y, thickness,
              palette(from % 2 == to % 2 ? 1 + static_cast<int64_t>(to % 2) : 3));
  }
  for (const Keypoint& point : points) {
    if (point.score >= threshold)
      draw_dot(image, point.x, point.y, 1.3 * thickness, {255, 255, 255});
  }
}

}  // namespace

Image draw_objects(const Image& image, std::span<const Object> objects, double keypoint_threshold) {
  Image drawn = with_channels(image, 3);
  const int thickness = std::max(1, std::max(image.width, image.height) / 300);
  // The best comes last, on top.
  for (int64_t index = std::ssize(objects) - 1; index >= 0; --index) {
    const Object& object = objects[index];
    const Colour colour = palette(object.track.value_or(index));
    if (!object.mask.runs.empty()) tint(drawn, object.mask, colour);
    if (object.box.area() > 0) draw_box(drawn, object.box, thickness, colour);
    if (object.track) {
      draw_number(drawn, *object.track,
                  static_cast<int>(std::clamp<double>(object.box.x, 0, image.width)),
                  static_cast<int>(std::clamp<double>(object.box.y, 0, image.height)),
                  thickness + 1, colour);
    }
    draw_pose(drawn, object.keypoints, keypoint_threshold, thickness);
  }
  return drawn;
}

Image draw_regions(const Image& image, std::span<const Object> regions) {
  Image drawn = with_channels(image, 3);
  for (const Object& region : regions) tint(drawn, region.mask, palette(region.label));
  return drawn;
}

}  // namespace headroom
