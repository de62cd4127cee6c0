#include "media/objects/object.h"

#include <algorithm>
#include <cmath>

namespace headroom {

double overlap(const Box& a, const Box& b) {
  const double width = std::min(a.right(), b.right()) - std::max(a.x, b.x);
  const double height = std::min(a.bottom(), b.bottom()) - std::max(a.y, b.y);
  return width > 0 && height > 0 ? width * height : 0;
}

double iou(const Box& a, const Box& b) {
  const double shared = overlap(a, b);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

bool is_finite(const Object& object) {
  double sum = object.score + object.box.right() + object.box.bottom();
  for (const Keypoint& point : object.keypoints) sum += point.x + point.y + point.score;
  return std::isfinite(sum);
}

}  // namespace headroom
