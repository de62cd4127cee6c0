#include "tasks/pose/heatmap_peak.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "media/image/vectorized.h"

namespace headroom {
namespace {

FourFloats greater_of(FourFloats best, FourFloats next) { return best < next ? next : best; }

// Returns the index of the first of the greatest cells, which is 0 if all are NaN. Only the block
// that holds it is read one cell at a time.
size_t greatest_cell(std::span<const float> values) {
  float greatest = -std::numeric_limits<float>::infinity();
  size_t found = 0;
  const auto look_through = [&](size_t start, size_t end) {
    for (size_t i = start; i < end; ++i) {
      if (values[i] > greatest) greatest = values[found = i];
    }
  };
  float of_blocks = greatest;
  size_t best_block = 0;
  const size_t whole = values.size() / lanes * lanes;
  for (size_t start = 0; start < whole; start += lanes) {
    FourFloats best = FourFloats{} + greatest;
    for (size_t i = 0; i < lanes; i += 4) best = greater_of(best, load_four(&values[start + i]));
    const float of_block = std::max(std::max(best[0], best[1]), std::max(best[2], best[3]));
    best_block = of_block > of_blocks ? start : best_block;
    of_blocks = std::max(of_blocks, of_block);
  }
  look_through(best_block, std::min(best_block + lanes, whole));
  look_through(whole, values.size());
  return found;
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
  const double gain = peak.score / smooth.values[greatest_cell(smooth.values)];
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
  const auto index = static_cast<int>(greatest_cell(cells));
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

Keypoint find_peak(PlaneView map, PeakRefinement refinement, int blur_kernel) {
  const HeadroomPeak cell = peak_of(map);
  if (refinement == PeakRefinement::quarter || cell.value <= 0) return quarter_peak(cell, map.size);
  Keypoint peak = {static_cast<double>(cell.x), static_cast<double>(cell.y), cell.value};
  refine_on_logarithm(map, cell.x, cell.y, refinement == PeakRefinement::udp, blur_kernel, peak);
  return peak;
}

}  // namespace headroom
