// Finds where two variants of a model, or one model in two runtimes, stop giving the same values.
#pragma once

#include "app/run/optimization.h"

namespace headroom {

// Returns nothing unless both come from ONNX graphs that share their tensors' names, and differ in
// the graph or in how it is run. A failure becomes the result's `unknown_reason`.
std::optional<Divergence> find_divergence(const Optimization& a, const Optimization& b,
                                          Progress& progress);

}  // namespace headroom
