#include "tasks/pose/rtmo_head.h"

#include <cmath>

#include "media/objects/suppression.h"
#include "tasks/detection/decoder.h"

namespace headroom {
namespace {

constexpr size_t rtmo_box_width = 5;
constexpr size_t rtmo_point_width = 3;

bool are_rtmo_outputs(const Tensor& boxes, const Tensor& points, int64_t batch) {
  return boxes.type == DataType::float32 && points.type == DataType::float32 &&
         points.shape.size() == 4 && points.shape[0] == batch && points.shape[2] > 0 &&
         points.shape[3] == rtmo_point_width &&
         boxes.shape == Shape{batch, points.shape[1], rtmo_box_width};
}

bool is_finite_row(std::span<const float> values) {
  return all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

RtmoHead::RtmoHead(std::span<const Tensor> outputs, int64_t batch, Size input, Options options)
    : input_(input), options_(options) {
  if (outputs.size() == 2 && outputs[0].shape.size() == 4) boxes_ = 1;
  if (outputs.size() != 2 || !are_rtmo_outputs(outputs[boxes_], outputs[1 - boxes_], batch)) {
    throw InputError(
        "RTMO gives boxes of {0} x people x 5 and keypoints of {0} x people x keypoints x 3; here "
        "{1}. A top-down model takes the preset TopDownPose, or the model_type rtmpose",
        batch, describe_tensors(outputs));
  }
  keypoint_count_ = outputs[1 - boxes_].shape[2];
}

std::vector<Object> RtmoHead::decode(std::span<const Tensor> outputs, int64_t slot,
                                     const PoseCrop& crop) const {
  const auto count = static_cast<size_t>(outputs[boxes_].shape[1]);
  const size_t pose_width = keypoint_count_ * rtmo_point_width;
  const auto x_of = [&](double x) { return crop.image_x(x / input_.width); };
  const auto y_of = [&](double y) { return crop.image_y(y / input_.height); };

  std::vector<Object> found;
  for (size_t row = slot * count; row < (slot + 1) * count; ++row) {
    const std::span box(floats_of(outputs[boxes_]) + row * rtmo_box_width, rtmo_box_width);
    const std::span pose(floats_of(outputs[1 - boxes_]) + row * pose_width, pose_width);
    if (box[4] <= options_.score_threshold || !is_finite_row(box) || !is_finite_row(pose)) continue;
    Object person = {.score = box[4], .box = Box::from_corners(box[0], box[1], box[2], box[3])};
    for (size_t i = 0; i < pose_width; i += rtmo_point_width) {
      person.keypoints.push_back({x_of(pose[i]), y_of(pose[i + 1]), pose[i + 2]});
    }
    found.push_back(std::move(person));
  }

  // MMPose suppresses first, and then cuts boxes to the input.
  const auto edge_x = [&](double x) { return x_of(std::clamp<double>(x, 0, input_.width)); };
  const auto edge_y = [&](double y) { return y_of(std::clamp<double>(y, 0, input_.height)); };
  std::vector<Object> people;
  for (const size_t index : suppress(found, options_.max_iou, false, found.size())) {
    Box& box = people.emplace_back(std::move(found[index])).box;
    box =
        Box::from_corners(edge_x(box.x), edge_y(box.y), edge_x(box.right()), edge_y(box.bottom()));
  }
  return people;
}

}  // namespace headroom
