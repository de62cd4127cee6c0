// The decoders of detectors share these.
#pragma once

#include <algorithm>
#include <cmath>

#include "media/image/plane.h"
#include "tasks/detection/decoder.h"

namespace headroom {

ParameterSpec score_threshold_parameter(double usual);
ParameterSpec iou_threshold_parameter(double usual);
ParameterSpec top_k_parameter(Json usual);
size_t top_k_of(const Parameters& parameters);

// A model whose outputs do not show its number of classes is taken to have COCO's.
inline constexpr int64_t usual_class_count = 80;

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }
inline Box box_around(double x, double y, double width, double height) {
  return {x - width / 2, y - height / 2, width, height};
}
inline bool has_finite_edges(const Box& box) {
  return std::isfinite(box.right()) && std::isfinite(box.bottom());
}
inline Box scaled(const Box& box, double x_scale, double y_scale) {
  return {box.x * x_scale, box.y * y_scale, box.width * x_scale, box.height * y_scale};
}
// Takes a box from the input's pixels to the picture's.
Box to_image(const Box& box, const Placement& placement);
Box clipped(const Box& box, Size size);

// Refuses a class number that a model of this many classes cannot give.
int64_t checked_label(double number, int64_t class_count);

// Returns one picture's part of an output.
std::span<const float> slot_of(const Tensor& output, int64_t slot);

// Calls `visit` with the index of each value above the threshold.
template <typename Visit>
void for_each_above(std::span<const float> values, float threshold, const Visit& visit) {
  for (size_t i = 0; (i = find_above(values, threshold, i)) < values.size(); ++i) visit(i);
}

// Holds an object, before it is worth its mask and keypoints.
struct Proposal {
  Box box;
  float score = 0;
  int64_t label = 0;
  // The proposal came from this anchor or row.
  size_t index = 0;
};

// Sorts them, best first, and drops all but `most`.
void keep_best(std::vector<Proposal>& candidates, size_t most);
// Does greedy suppression within each class. Overlaps are of boxes that are `margin` wider and
// higher.
std::vector<Proposal> survivors(std::span<const Proposal> candidates, double max_iou, size_t most,
                                double margin = 0);

}  // namespace headroom
