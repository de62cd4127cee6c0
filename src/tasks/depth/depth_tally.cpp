#include "tasks/depth/depth_tally.h"

namespace headroom {

ParameterSpecs depth_range_parameters() {
  return {{.name = "min_depth",
           .type = ValueType::number,
           .help = "Pixels that are no further than this, in metres, are not scored.",
           .default_value = 0.001,
           .min = 1e-9},
          {.name = "max_depth",
           .type = ValueType::number,
           .help = "Nor are those that are further.",
           .min = 1e-9}};
}

DepthTally::DepthTally(DepthKind kind, const Parameters& range)
    : kind_(kind), min_m_(range.get<double>("min_depth")), max_m_(range.find<double>("max_depth")) {
  if (max_m_ && *max_m_ <= min_m_) throw InputError("max_depth must be above min_depth");
}

std::optional<DepthErrors> DepthTally::add(const Plane& predicted, const Plane& truth) {
  if (truth.values.empty()) return {};
  const auto errors = depth_errors(predicted, truth, kind_, min_m_, max_m_);
  if (!errors) return {};
  ++count_;
  sums_.abs_rel += errors->abs_rel;
  sums_.rmse_m += errors->rmse_m;
  sums_.delta1 += errors->delta1;
  return errors;
}

void DepthTally::write(Quality& quality) const {
  quality.count = count_;
  const auto count = static_cast<double>(count_);
  quality.metrics = {standard_metric("delta1", sums_.delta1 / count),
                     standard_metric("abs_rel", sums_.abs_rel / count),
                     standard_metric("rmse_m", sums_.rmse_m / count)};
  quality.method = kind_ == DepthKind::metric
                       ? "metres as the model gives them"
                       : fmt::format("scale and shift fitted to each picture's {}depth",
                                     kind_ == DepthKind::relative ? "" : "inverse ");
  *quality.method += fmt::format(", where the truth is over {} m{}", min_m_,
                                 max_m_ ? fmt::format(" and at most {} m", *max_m_) : "");
}

}  // namespace headroom
