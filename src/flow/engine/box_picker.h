#pragma once

#include "flow/engine/plan.h"

namespace headroom::flow {

// Picks from one model's results the boxes on which the next model works.
class BoxPicker {
 public:
  // `taker` is a model that `takes_boxes`.
  explicit BoxPicker(const NodePlan& taker);

  // Refuses a model that can find none of the wanted class.
  void check_finds(const std::string& finder, const Legend& legend) const;
  // Returns their positions among the result's objects.
  std::vector<size_t> pick(const Result& found) const;

 private:
  // If there are none, any class will do.
  Texts classes_;
  Number least_score_;
  size_t most_;
};

}  // namespace headroom::flow
