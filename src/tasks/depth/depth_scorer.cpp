#include "tasks/depth/depth_scorer.h"

#include <cmath>
#include <cstring>

#include "media/image/drawing.h"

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

struct DepthErrors {
  double abs_rel = 0;
  double rmse_m = 0;
  double delta1 = 0;
};

// Returns the errors where the true depth is above `min_m` and at most `max_m`, if it ever is. A
// relative prediction is first fitted by least squares, and then any is held within those limits,
// or without `max_m` a relative one within the deepest true pixel.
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

class DepthScorer final : public Scorer {
 public:
  explicit DepthScorer(ScorerSetup given)
      : Scorer(std::move(given), "depth"),
        kind_(setup().legend.depth_kind),
        min_m_(setup().parameters.get<double>("min_depth")),
        max_m_(setup().parameters.find<double>("max_depth")) {
    if (max_m_ && *max_m_ <= min_m_) throw InputError("max_depth must be above min_depth");
  }

  // Pictures and predictions have the picture's size too.
  bool needs_evaluation(const Sample& /*sample*/) const override { return true; }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    const Plane* given = outputs.get_if<Plane>(depth_value);
    if (given == nullptr) return;
    const Image& image = loaded.image();
    // A model outside Headroom does not say how its map is to be resized.
    if (!outputs.contains(evaluated_value))
      outputs[evaluated_value] =
          resize(given->view(), {image.width, image.height}, Interpolation::bilinear);
    const Plane& depth = outputs.get<Plane>(evaluated_value);
    std::string caption = "brighter is nearer";
    if (const auto errors = add_errors(loaded.sample, depth))
      caption += fmt::format("; AbsRel {:.3f}, δ1 {:.1f}%", errors->abs_rel, 100 * errors->delta1);
    gallery().add(loaded.sample, caption,
                  [&] { return side_by_side(image, colour_depth(depth, kind_)); });
    if (!setup().predictions) return;
    const Tensor tensor =
        Tensor::allocate("", DataType::float32, {depth.size.height, depth.size.width});
    std::memcpy(tensor.data, depth.values.data(), tensor.byte_size());
    save_prediction(loaded.sample, tensor);
  }

  // A picture counts only if some pixel of its truth is in range.
  std::optional<DepthErrors> add_errors(const Sample& sample, const Plane& depth) {
    if (!sample.truth || setup().unscored_reason) return {};
    const Plane truth = sample.truth(depth.size).depth;
    if (truth.values.empty()) return {};
    const auto errors = depth_errors(depth, truth, kind_, min_m_, max_m_);
    if (!errors) return {};
    ++scored_count_;
    sums_ = {sums_.abs_rel + errors->abs_rel, sums_.rmse_m + errors->rmse_m,
             sums_.delta1 + errors->delta1};
    return errors;
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    if (scored_count_ == 0) {
      outputs.unscored_reason = outputs.unscored_reason.value_or(
          outputs.pictures.empty() ? "the model gave no map" : "the dataset has no true depth");
      return {};
    }
    Quality quality;
    quality.count = scored_count_;
    const auto count = static_cast<double>(scored_count_);
    quality.metrics = {standard_metric("delta1", sums_.delta1 / count),
                       standard_metric("abs_rel", sums_.abs_rel / count),
                       standard_metric("rmse_m", sums_.rmse_m / count)};
    quality.method = kind_ == DepthKind::metric
                         ? "metres as the model gives them"
                         : fmt::format("scale and shift fitted to each picture's {}depth",
                                       kind_ == DepthKind::relative ? "" : "inverse ");
    *quality.method += fmt::format(", where the truth is over {} m{}", min_m_,
                                   max_m_ ? fmt::format(" and at most {} m", *max_m_) : "");
    return quality;
  }

  DepthKind kind_;
  double min_m_;
  Number max_m_;
  int64_t scored_count_ = 0;
  DepthErrors sums_;
};

}  // namespace

ParameterSpecs depth_range_parameters() {
  return {
      {"min_depth", ValueType::number,
       "Pixels that are no further than this, in metres, are not scored.", 0.001, at_least(1e-9)},
      {"max_depth", ValueType::number,
       "Pixels that are further than this, in metres, are not scored.", at_least(1e-9)}};
}

std::unique_ptr<Scorer> make_depth_scorer(ScorerSetup setup) {
  return std::make_unique<DepthScorer>(std::move(setup));
}

}  // namespace headroom
