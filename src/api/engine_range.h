// An engine takes only the shapes that it was built for, and nobody knows a caller's beforehand.
#pragma once

#include "app/run/optimization.h"

namespace headroom::api {

// Holds the shapes that the engine of a model with no task takes.
class EngineRange {
 public:
  // Returns nothing unless Headroom has built an engine, and has chosen its shapes.
  static std::optional<EngineRange> of(const Optimization& optimization);

  bool covers(const Tensors& inputs) const;
  // Returns a range that also covers these inputs, and is tuned for them. If it is `generous`, it
  // grows in powers of two, so that few builds serve all sizes.
  EngineRange widened(const Tensors& inputs, bool generous) const;
  // Makes the scenario build its engine for this range.
  void apply_to(Scenario& scenario) const;

 private:
  std::vector<ShapeRange> ranges_;
};

}  // namespace headroom::api
