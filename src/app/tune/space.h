// Lists the variants of one model by runtime, precision, threads, graph capture and batch size.
#pragma once

#include "app/tune/variant.h"
#include "base/progress.h"
#include "optimize/machine.h"

namespace headroom {

// An empty list stands for all that suit the model and the device.
struct SpaceRequest {
  Texts runtimes;
  Texts precisions;
  std::vector<int64_t> threads;
};

// Returns the names that `runtimes` takes.
Texts searchable_runtimes();

std::vector<Variant> list_variants(const std::string& target, std::vector<Override> overrides,
                                   const SpaceRequest& request, const Goal& goal, Machine& machine);

// A grid is a scenario with `optimization_parameters`, in which some blocks list alternatives.
struct Grid {
  std::vector<Variant> variants;
  Goal goal;
};

// Returns nothing if the target is a model or a plain scenario.
std::optional<Grid> load_grid(const std::string& target, const std::vector<Override>& overrides,
                              Machine& machine);

}  // namespace headroom
