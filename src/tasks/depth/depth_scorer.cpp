#include "tasks/depth/depth_scorer.h"

#include <cstring>

#include "media/image/drawing.h"
#include "tasks/array_folder.h"
#include "tasks/depth/depth_scores.h"

namespace headroom {
namespace {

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
    save_prediction(*setup().predictions, loaded.sample, tensor);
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
      {"max_depth", ValueType::number, "Nor are those that are further.", at_least(1e-9)}};
}

std::unique_ptr<Scorer> make_depth_scorer(ScorerSetup setup) {
  return std::make_unique<DepthScorer>(std::move(setup));
}

}  // namespace headroom
