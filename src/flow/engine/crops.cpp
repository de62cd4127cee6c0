#include "flow/engine/crops.h"

#include <cmath>

#include "media/objects/mask.h"

namespace headroom::flow {
namespace {

Json attribute_of(const Value& value, const Legend& legend) {
  const auto* classes = std::get_if<Objects>(&value);
  if (classes == nullptr) return value_json(value);
  if (classes->empty()) return nullptr;
  return {{"class", legend.class_name(classes->front().label)},
          {"score", std::round(classes->front().score * 1e6) / 1e6}};
}

void move_into_frame(Object& object, Window window, Size frame) {
  object.box.x += window.left;
  object.box.y += window.top;
  for (Keypoint& point : object.keypoints)
    point = {point.x + window.left, point.y + window.top, point.score};
  if (!object.mask.runs.empty()) object.mask = placed(object.mask, window.left, window.top, frame);
}

}  // namespace

Crops::Crops(const Objects& objects, const std::vector<size_t>& picked, Size frame)
    : frame_(frame) {
  const auto inside = [](double at, int side) {
    return static_cast<int>(std::lround(std::clamp<double>(at, 0, side)));
  };
  for (const size_t index : picked) {
    const Box& box = objects[index].box;
    const int left = inside(box.x, frame.width);
    const int top = inside(box.y, frame.height);
    const Size size{inside(box.right(), frame.width) - left,
                    inside(box.bottom(), frame.height) - top};
    if (std::min(size.width, size.height) >= 2) places_.push_back({index, {left, top, size}});
  }
}

std::vector<LoadedSample> Crops::samples_of(const LoadedSample& whole) const {
  return collect(places_, [&](const Place& place) {
    LoadedSample sample{.inputs = whole.inputs};
    sample.inputs[image_value] = cut_out(whole.inputs.get<SharedImage>(image_value), place.window);
    return sample;
  });
}

Objects Crops::merge(Objects objects, std::vector<Values> outputs, const Legend& legend,
                     const std::string& node) const {
  Objects found;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Object& box = objects.at(places_.at(i).object);
    if (annotates_boxes(legend.kind)) {
      for (const ValueSpec& output : legend.outputs) {
        if (const Value* value = find_value(outputs[i], output.name))
          box.attributes[legend.outputs.size() == 1 ? node : node + "/" + output.name] =
              attribute_of(*value, legend);
      }
      continue;
    }
    for (Object& object : result_of(std::move(outputs[i])).objects) {
      move_into_frame(object, places_[i].window, frame_);
      object.track = box.track;
      found.push_back(std::move(object));
    }
  }
  if (annotates_boxes(legend.kind)) return objects;
  std::ranges::stable_sort(found, std::greater(), &Object::score);
  return found;
}

}  // namespace headroom::flow
