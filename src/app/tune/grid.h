// A grid is a scenario with `optimization_parameters`, in which some blocks list alternatives.
#pragma once

#include "app/tune/variant.h"

namespace headroom {

struct Grid {
  std::vector<Variant> variants;
  Goal goal;
};

// Returns nothing if the target is a model or a plain scenario.
std::optional<Grid> load_grid(const std::string& target, const std::vector<Override>& overrides,
                              Machine& machine);

}  // namespace headroom
