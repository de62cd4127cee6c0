#include "tasks/pose/pose_head.h"

#include <cmath>

#include "tasks/pipeline.h"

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

// A row of SimCC's bins is a map of height 1.
Size cells_size(const Tensor& output) {
  return {static_cast<int>(output.shape.back()),
          output.shape.size() == 4 ? static_cast<int>(output.shape[2]) : 1};
}

PlaneView cells_at(const Tensor& output, size_t map) {
  const Size size = cells_size(output);
  return {floats_of(output) + map * size.width * size.height, size};
}

// Returns the peaks of each output's first `count` maps, one output after the other.
std::vector<HeadroomPeak> peaks_of(std::span<const Tensor> outputs, size_t count, GpuQueue* gpu) {
  std::vector<HeadroomPeak> peaks;
  if (!is_on_gpu(outputs[0])) {
    for (const Tensor& output : outputs) {
      for (size_t map = 0; map < count; ++map) peaks.push_back(peak_of(cells_at(output, map)));
    }
    return peaks;
  }
  constexpr unsigned threads = 64;
  auto* found = gpu->mapped<HeadroomPeak>(outputs.size() * count);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Size size = cells_size(outputs[i]);
    gpu->launch(HeadroomPeakSearch{outputs[i].data, static_cast<int>(outputs[i].type), size.width,
                                   size.height, found + i * count},
                {static_cast<unsigned>(count), 1, threads});
  }
  gpu->wait();
  return {found, found + outputs.size() * count};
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
  const size_t shift = !simcc_ && options_.refinement != PeakRefinement::udp ? 1 : 0;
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

std::vector<Keypoint> PoseHead::find_points(std::span<const Tensor> outputs, size_t count,
                                            GpuQueue* gpu) const {
  const auto peaks = reads_gpu() ? peaks_of(outputs, count, gpu) : std::vector<HeadroomPeak>();
  const Size size = cells_size(outputs[across_]);
  std::vector<Keypoint> points;
  for (size_t i = 0; i < count; ++i) {
    if (simcc_) {
      const HeadroomPeak& x = peaks[across_ * count + i];
      const HeadroomPeak& y = peaks[(1 - across_) * count + i];
      const double score = std::min(x.value, y.value);
      const auto share = [&](double bin, int bins) { return (score > 0 ? bin : -1) / bins; };
      points.push_back(
          {share(x.x, size.width), share(y.x, cells_size(outputs[1 - across_]).width), score});
    } else {
      const Keypoint peak = reads_gpu() ? quarter_peak(peaks[i], size)
                                        : find_peak(cells_at(outputs[0], i), options_.refinement,
                                                    options_.blur_kernel);
      const int lost = options_.refinement == PeakRefinement::udp ? 1 : 0;
      points.push_back({peak.x / (size.width - lost), peak.y / (size.height - lost), peak.score});
    }
  }
  return points;
}

std::vector<std::vector<Keypoint>> PoseHead::decode(std::span<const Tensor> outputs,
                                                    std::span<const PoseCrop> crops,
                                                    GpuQueue* gpu) const {
  std::vector<std::vector<Keypoint>> people(crops.size());
  size_t index = 0;
  for (Keypoint point : find_points(outputs, crops.size() * keypoint_count_, gpu)) {
    const size_t slot = index++ / keypoint_count_;
    // A model that overflows has found nothing.
    if (!std::isfinite(point.x + point.y + point.score)) point = {};
    people[slot].push_back(
        {crops[slot].image_x(point.x), crops[slot].image_y(point.y), point.score});
  }
  return people;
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
