#include "tasks/pose/heatmap_peak.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace headroom {
namespace {

// Independent lanes let the compiler use vector instructions.
float greatest_cell(std::span<const float> values) {
  std::array<float, 16> lanes{};
  lanes.fill(-std::numeric_limits<float>::infinity());
  size_t i = 0;
  for (; i + lanes.size() <= values.size(); i += lanes.size()) {
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] = std::max(lanes[lane], values[i + lane]);
    }
  }
  for (; i < values.size(); ++i) lanes[0] = std::max(lanes[0], values[i]);
  return std::ranges::max(lanes);
}

// With the deviation that OpenCV derives from the size.
std::vector<float> gaussian_weights(int size) {
  const int reach = size / 2;
  const double sigma = 0.3 * (reach - 1) + 0.8;
  const auto bell = [&](int i) { return std::exp(-i * i / (2 * sigma * sigma)); };
  double sum = 0;
  for (int i = -reach; i <= reach; ++i) sum += bell(i);
  std::vector<float> weights(size);
  for (int i = -reach; i <= reach; ++i) weights[i + reach] = static_cast<float>(bell(i) / sum);
  return weights;
}

void add_scaled(const float* source, float weight, float* __restrict target, int count) {
  for (int i = 0; i < count; ++i) target[i] += weight * source[i];
}

// With zeros outside.
Plane blurred_heatmap(PlaneView map, int kernel) {
  const std::vector<float> weights = gaussian_weights(kernel);
  const int reach = kernel / 2;
  const auto [width, height] = map.size;
  Plane result(map.size);
  std::vector<float> row(width + kernel);
  for (int y = 0; y < height; ++y) {
    std::ranges::fill(row, 0.0F);
    for (int from = std::max(y - reach, 0); from <= std::min(y + reach, height - 1); ++from) {
      add_scaled(map.row(from), weights[from - y + reach], row.data() + reach, width);
    }
    for (int tap = 0; tap < kernel; ++tap) {
      add_scaled(row.data() + tap, weights[tap], result.row(y), width);
    }
  }
  return result;
}

struct Curvature {
  double xx;
  double yy;
  double xy;
};

void newton_step(double dx, double dy, Curvature curve, Keypoint& peak) {
  const double determinant = curve.xx * curve.yy - curve.xy * curve.xy;
  if (!std::isnormal(determinant)) return;
  peak.x -= (curve.yy * dx - curve.xy * dy) / determinant;
  peak.y -= (curve.xx * dy - curve.xy * dx) / determinant;
}

void refine_on_logarithm(PlaneView map, int x, int y, bool udp, int kernel, Keypoint& peak) {
  const int width = map.size.width;
  const int height = map.size.height;
  if (!udp && (x < 2 || x >= width - 2 || y < 2 || y >= height - 2)) return;
  Plane smooth = blurred_heatmap(map, kernel);
  const double gain = peak.score / greatest_cell(smooth.values);
  const auto at = [&](int right, int down) {
    const double value =
        gain * smooth.row(std::clamp(y + down, 0, height - 1))[std::clamp(x + right, 0, width - 1)];
    return std::log(udp ? std::clamp(value, 1e-3, 50.0) : std::max(value, 1e-10));
  };
  Curvature curve{};
  if (udp) {
    constexpr double ridge = std::numeric_limits<float>::epsilon();
    const double xx = at(1, 0) - 2 * at(0, 0) + at(-1, 0);
    const double yy = at(0, 1) - 2 * at(0, 0) + at(0, -1);
    const double diagonal = at(1, 1) - 2 * at(0, 0) + at(-1, -1);
    curve = {xx + ridge, yy + ridge, (diagonal - xx - yy) / 2};
  } else {
    curve = {(at(2, 0) - 2 * at(0, 0) + at(-2, 0)) / 4, (at(0, 2) - 2 * at(0, 0) + at(0, -2)) / 4,
             (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / 4};
  }
  newton_step((at(1, 0) - at(-1, 0)) / 2, (at(0, 1) - at(0, -1)) / 2, curve, peak);
}

double quarter_towards(float before, float after) {
  if (after > before) return 0.25;
  return after < before ? -0.25 : 0;
}

}  // namespace

HeadroomPeak peak_of(PlaneView map) {
  const int width = map.size.width;
  const int height = map.size.height;
  const std::span cells(map.values, static_cast<size_t>(width) * height);
  const auto found = std::ranges::find(cells, greatest_cell(cells));
  const auto index = static_cast<int>(found == cells.end() ? 0 : found - cells.begin());
  const int x = index % width;
  const int y = index / width;
  const auto at = [&](int column, int row) {
    return map.row(std::clamp(row, 0, height - 1))[std::clamp(column, 0, width - 1)];
  };
  return {x, y, at(x, y), at(x - 1, y), at(x + 1, y), at(x, y - 1), at(x, y + 1)};
}

Keypoint quarter_peak(const HeadroomPeak& peak, Size map) {
  const auto& [x, y, value, left, right, above, below] = peak;
  if (value <= 0) return {-1, -1, value};
  // MMPose leaves out more at the left and top than it would need to.
  return {x + (x > 1 && x < map.width - 1 && y > 0 ? quarter_towards(left, right) : 0),
          y + (y > 1 && y < map.height - 1 && x > 0 ? quarter_towards(above, below) : 0), value};
}

Keypoint find_peak(PlaneView map, Refinement refinement, int blur_kernel) {
  const HeadroomPeak cell = peak_of(map);
  if (refinement == Refinement::quarter || cell.value <= 0) return quarter_peak(cell, map.size);
  Keypoint peak = {static_cast<double>(cell.x), static_cast<double>(cell.y), cell.value};
  refine_on_logarithm(map, cell.x, cell.y, refinement == Refinement::udp, blur_kernel, peak);
  return peak;
}

}  // namespace headroom
