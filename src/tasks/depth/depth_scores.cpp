#include "tasks/depth/depth_scores.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace headroom {
namespace {

struct Pixel {
  double predicted;
  double truth;
};

// Moves the predictions onto the line that fits the truth, or its inverse, best.
void fit(std::vector<Pixel>& pixels, bool inverse) {
  const auto target = [&](const Pixel& pixel) { return inverse ? 1 / pixel.truth : pixel.truth; };
  double mean_x = 0;
  double mean_y = 0;
  for (const Pixel& pixel : pixels) {
    mean_x += pixel.predicted;
    mean_y += target(pixel);
  }
  mean_x /= static_cast<double>(pixels.size());
  mean_y /= static_cast<double>(pixels.size());
  double spread = 0;
  double together = 0;
  for (const Pixel& pixel : pixels) {
    spread += (pixel.predicted - mean_x) * (pixel.predicted - mean_x);
    together += (pixel.predicted - mean_x) * (target(pixel) - mean_y);
  }
  // A negative scale would reward a model that has near and far the wrong way round.
  const double scale = together > 0 ? together / spread : 0;
  for (Pixel& pixel : pixels) {
    const double value = mean_y + scale * (pixel.predicted - mean_x);
    pixel.predicted = !inverse ? value : value > 0 ? 1 / value : INFINITY;
  }
}

}  // namespace

std::optional<DepthErrors> depth_errors(const Plane& predicted, const Plane& truth, DepthKind kind,
                                        double min_m, std::optional<double> max_m) {
  ensure(predicted.values.size() == truth.values.size(), "depths of one size");
  std::vector<Pixel> pixels;
  for (size_t i = 0; i < truth.values.size(); ++i) {
    const double depth = truth.values[i];
    // What is not a number counts as the worst guess.
    if (depth > min_m && depth <= max_m.value_or(depth))
      pixels.push_back({std::isfinite(predicted.values[i]) ? predicted.values[i] : 0, depth});
  }
  if (pixels.empty()) return {};
  if (kind != DepthKind::metric) {
    fit(pixels, kind == DepthKind::relative_inverse);
    if (!max_m) max_m = std::ranges::max(pixels, {}, &Pixel::truth).truth;
  }
  DepthErrors sums;
  for (const auto& [guess, depth] : pixels) {
    const double held = std::clamp<double>(guess, min_m, max_m.value_or(INFINITY));
    sums.abs_rel += std::abs(held - depth) / depth;
    sums.rmse_m += (held - depth) * (held - depth);
    sums.delta1 += std::max(held / depth, depth / held) < 1.25 ? 1 : 0;
  }
  const auto count = static_cast<double>(pixels.size());
  return DepthErrors{sums.abs_rel / count, std::sqrt(sums.rmse_m / count), sums.delta1 / count};
}

}  // namespace headroom
