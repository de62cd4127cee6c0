// The errors of depth maps, averaged over pictures.
#pragma once

#include "base/parameters.h"
#include "record/quality.h"
#include "tasks/depth/depth_scores.h"

namespace headroom {

// min_depth and max_depth.
ParameterSpecs depth_range_parameters();

class DepthTally {
 public:
  DepthTally(DepthKind kind, const Parameters& range);

  // Empty, and not counted, if no pixel of the truth is in range.
  std::optional<DepthErrors> add(const Plane& predicted, const Plane& truth);
  int64_t count() const { return count_; }
  void write(Quality& quality) const;

 private:
  DepthKind kind_;
  double min_m_;
  Number max_m_;
  int64_t count_ = 0;
  DepthErrors sums_;
};

}  // namespace headroom
