// What a host has done towards a scenario, for a target to go on from.
#pragma once

#include "app/scenario/scenario.h"
#include "measure/evaluation.h"
#include "model/source/model_files.h"

namespace headroom {

struct Handover {
  // The original, and then each step's result.
  std::vector<FetchedModel> models;
  std::map<std::string, Scenario> sides = {};
  std::vector<OptimizationStep> steps = {};
  // What the steps were made for.
  std::vector<TensorSpec> declared = {};
  std::vector<Shape> shapes = {};
  int64_t batch = 1;

  // An original that needs Python stays behind, and its outputs come in its place.
  bool has_original = true;
  std::optional<Evaluation> reference = {};
  std::string reference_failure = {};
};

}  // namespace headroom
