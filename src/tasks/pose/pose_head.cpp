#include "tasks/pose/pose_head.h"

#include <cmath>

#include "tasks/detection/decoder.h"

namespace headroom {
namespace {

// One keypoint's bins or heatmap.
std::span<float> keypoint_cells(const Tensor& output, int64_t slot, size_t keypoint) {
  const auto count = static_cast<size_t>(output.size() / (output.shape[0] * output.shape[1]));
  return {reinterpret_cast<float*>(output.data) + (slot * output.shape[1] + keypoint) * count,
          count};
}

bool has_proportions(int64_t width, int64_t height, Size input) {
  // A side may be rounded.
  return std::abs(width * input.height - height * input.width) <
         std::max(input.width, input.height);
}

// Shares of the crop, scored by the lesser of the two peaks.
Keypoint simcc_point(std::span<const float> across, std::span<const float> down) {
  const size_t x = index_of_greatest(across);
  const size_t y = index_of_greatest(down);
  const double score = std::min(across[x], down[y]);
  const auto share = [&](size_t bin, size_t bins) {
    return (score > 0 ? static_cast<double>(bin) : -1) / static_cast<double>(bins);
  };
  return {share(x, across.size()), share(y, down.size()), score};
}

Keypoint heatmap_point(PlaneView map, PoseHead::Options options) {
  const Keypoint peak = find_peak(map, options.refinement, options.blur_kernel);
  const int lost = options.refinement == Refinement::udp ? 1 : 0;
  return {peak.x / (map.size.width - lost), peak.y / (map.size.height - lost), peak.score};
}

}  // namespace

PoseHead::PoseHead(std::span<const Tensor> outputs, int64_t batch, Size input, Options options)
    : options_(options), simcc_(outputs.size() == 2) {
  const auto is_one = [&](const Tensor& output) {
    return output.type == DataType::float32 && output.shape.size() == (simcc_ ? 3 : 4) &&
           output.size() > 0 && output.shape[0] == batch &&
           output.shape[1] == outputs[0].shape[1] && output.shape[2] > 1 && output.shape.back() > 1;
  };
  bool fits = (simcc_ || outputs.size() == 1) && all_of(outputs, is_one);
  if (fits && simcc_) {
    const int64_t first = outputs[0].shape[2];
    const int64_t second = outputs[1].shape[2];
    const bool swapped =
        first == second ? outputs[0].name.ends_with("_y") : !has_proportions(first, second, input);
    across_ = swapped ? 1 : 0;
    fits = has_proportions(outputs[across_].shape[2], outputs[1 - across_].shape[2], input);
  } else if (fits) {
    fits = has_proportions(outputs[0].shape[3], outputs[0].shape[2], input);
  }
  if (!fits) {
    throw InputError(
        "a top-down pose model gives SimCC's two outputs of {0} x keypoints x bins, or heatmaps of "
        "{0} x keypoints x height x width, in the proportions of its {1}x{2} input; here {3}",
        batch, input.width, input.height, describe_tensors(outputs));
  }
  keypoint_count_ = outputs[0].shape[1];
}

void PoseHead::merge_mirrored(std::span<const Tensor> outputs, std::span<const Tensor> mirrored,
                              std::span<const size_t> opposites) const {
  ensure(opposites.size() == keypoint_count_, "an opposite for each keypoint");
  // Without UDP's alignment, a mirrored heatmap lies nearly a cell too far left.
  const size_t shift = !simcc_ && options_.refinement != Refinement::udp ? 1 : 0;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const auto width = static_cast<size_t>(outputs[index].shape.back());
    for (int64_t slot = 0; slot < outputs[index].shape[0]; ++slot) {
      for (size_t keypoint = 0; keypoint < keypoint_count_; ++keypoint) {
        const std::span<float> own = keypoint_cells(outputs[index], slot, keypoint);
        const std::span<float> other = keypoint_cells(mirrored[index], slot, opposites[keypoint]);
        for (size_t row = 0; row < own.size(); row += width) {
          for (size_t x = 0; x < width; ++x) {
            const size_t from = index == across_ ? std::min(width - 1 - x + shift, width - 1) : x;
            own[row + x] = (own[row + x] + other[row + from]) / 2;
          }
        }
      }
    }
  }
}

std::vector<Keypoint> PoseHead::decode(std::span<const Tensor> outputs, int64_t slot,
                                       const PoseCrop& crop) const {
  std::vector<Keypoint> points(keypoint_count_);
  const Shape& shape = outputs[0].shape;
  for (size_t index = 0; index < points.size(); ++index) {
    const std::span<const float> cells = keypoint_cells(outputs[across_], slot, index);
    Keypoint point =
        simcc_ ? simcc_point(cells, keypoint_cells(outputs[1 - across_], slot, index))
               : heatmap_point(
                     {cells.data(), {static_cast<int>(shape[3]), static_cast<int>(shape[2])}},
                     options_);
    // A model that overflows has found nothing.
    if (!std::isfinite(point.x + point.y + point.score)) point = {};
    points[index] = {crop.image_x(point.x), crop.image_y(point.y), point.score};
  }
  return points;
}

std::vector<size_t> opposite_keypoints(size_t count) {
  if (count != 17 && count != 26) return {};
  // Halpe adds the head, neck and hip, and then the toes and heels.
  std::vector<size_t> opposites = {0,  2,  1,  4,  3,  6,  5,  8,  7,  10, 9,  12, 11,
                                   14, 13, 16, 15, 17, 18, 19, 21, 20, 23, 22, 25, 24};
  opposites.resize(count);
  return opposites;
}

}  // namespace headroom
