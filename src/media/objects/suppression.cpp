#include "media/objects/suppression.h"

#include <algorithm>
#include <cmath>

#include "base/ranges.h"

namespace headroom {

std::vector<size_t> suppress(std::span<const Object> objects, double max_iou, bool by_class,
                             size_t most) {
  std::vector<size_t> order;
  for (size_t i = 0; i < objects.size(); ++i) {
    if (!std::isnan(objects[i].score)) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return objects[i].score; });
  std::vector<size_t> kept;
  for (const size_t index : order) {
    if (kept.size() == most) break;
    const Object& candidate = objects[index];
    const auto covers = [&](size_t better) {
      return (!by_class || objects[better].label == candidate.label) &&
             iou(objects[better].box, candidate.box) > max_iou;
    };
    if (none_of(kept, covers)) kept.push_back(index);
  }
  return kept;
}

}  // namespace headroom
