// A host does what it can towards a scenario, and a target goes on from this.
#pragma once

#include "measure/evaluation.h"
#include "optimize/optimized_graph.h"

namespace headroom {

struct Handover {
  // The main graph's setup is not read, since the scenario says it.
  std::map<std::string, GraphState> graphs;
  // An original that needs Python stays behind, and its outputs come in its place.
  bool has_original = true;
  std::optional<Evaluation> reference = {};
  std::string reference_failure = {};
};

}  // namespace headroom
