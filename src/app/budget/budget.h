// Wires the recipes, their search and a machine together, for `headroom optimize --max-drop`.
#pragma once

#include "app/tune/tune.h"

namespace headroom {

struct BudgetRequest {
  // This names a model or a scenario.
  std::string subject;
  std::vector<Override> overrides;
  // This is the share of the original's quality that may be lost.
  double max_drop = 0;
  // If this is set, it is the only lower precision that is tried.
  Text precision;
  double budget_s = 1800;
};

// The winner is a float model if no faster one is within the budget, and is empty only if the
// search was cut short. Its files are in the cache, and its scenario makes them again.
Tuned search_within_budget(const BudgetRequest& request, const Texts& command, Machine& machine,
                           Trials& trials);

}  // namespace headroom
