#pragma once

#include "tasks/result.h"

namespace headroom {

struct DepthErrors {
  double abs_rel = 0;
  double rmse_m = 0;
  double delta1 = 0;
};

// Over the pixels whose true depth is above `min_m` and at most `max_m`; empty if there are none. A
// relative prediction is first fitted by least squares, and then any is held within those limits,
// or without `max_m` a relative one within the deepest true pixel.
std::optional<DepthErrors> depth_errors(const Plane& predicted, const Plane& truth, DepthKind kind,
                                        double min_m, std::optional<double> max_m);

}  // namespace headroom
