#include "tasks/detection/decoding.h"

#include "media/objects/suppression.h"

namespace headroom {

ParameterSpec score_threshold_parameter(double usual) {
  return {"score_threshold", ValueType::number,
          "Objects must score more than this in the pipeline that is timed.", usual, between(0, 1)};
}

ParameterSpec iou_threshold_parameter(double usual) {
  return {"iou_threshold", ValueType::number,
          "NMS drops a box that overlaps a better one of its class by more than this.", usual,
          between(0, 1)};
}

ParameterSpec top_k_parameter(Json usual) {
  return {"top_k", ValueType::integer, "The most objects in a picture.", std::move(usual),
          at_least(1)};
}

size_t top_k_of(const Parameters& parameters) {
  return parameters.find<size_t>("top_k").value_or(SIZE_MAX);
}

Box to_image(const Box& box, const Placement& placement) {
  return Box::from_corners(placement.image_x(box.x), placement.image_y(box.y),
                           placement.image_x(box.right()), placement.image_y(box.bottom()));
}

Box clipped(const Box& box, Size size) {
  const auto x = [&](double value) { return std::clamp<double>(value, 0, size.width); };
  const auto y = [&](double value) { return std::clamp<double>(value, 0, size.height); };
  return Box::from_corners(x(box.x), y(box.y), x(std::max(box.x, box.right())),
                           y(std::max(box.y, box.bottom())));
}

int64_t checked_label(double number, int64_t class_count) {
  if (std::isnan(number) || number <= -0.5 || number >= static_cast<double>(class_count) - 0.5) {
    throw InputError(
        "the model found class {}, and is taken to have {} classes; set model_wrapper.class_names",
        number, class_count);
  }
  return std::lround(number);
}

std::span<const float> slot_of(const Tensor& output, int64_t slot) {
  const auto size = static_cast<size_t>(output.size() / output.shape.at(0));
  return {floats_of(output) + slot * size, size};
}

void keep_best(std::vector<Proposal>& candidates, size_t most) {
  std::ranges::stable_sort(candidates, std::greater(), &Proposal::score);
  if (candidates.size() > most) candidates.resize(most);
}

std::vector<Proposal> survivors(std::span<const Proposal> candidates, double max_iou, size_t most,
                                double margin) {
  std::vector<Object> objects;
  objects.reserve(candidates.size());
  for (const auto& [box, score, label, index] : candidates)
    objects.push_back({label, score, {box.x, box.y, box.width + margin, box.height + margin}});
  std::vector<Proposal> kept;
  for (const size_t index : suppress(objects, max_iou, true, most))
    kept.push_back(candidates[index]);
  return kept;
}

}  // namespace headroom
