#pragma once

#include "flow/engine/plan.h"

namespace headroom::flow {

// Picks from one model's results the boxes on which the next model works.
class BoxPicker {
 public:
  // `taker` is a model whose signature takes boxes.
  explicit BoxPicker(const NodePlan& taker);

  // Refuses a model that can find none of the wanted class.
  void check_finds(const std::string& finder, const Legend& legend) const;
  std::shared_ptr<const Result> pick(const Result& found) const;

 private:
  std::string class_name_;
  Number least_score_;
  size_t most_;
};

// Returns a result that gives a model these boxes as its input.
std::shared_ptr<const Result> as_input(Objects boxes);

}  // namespace headroom::flow
