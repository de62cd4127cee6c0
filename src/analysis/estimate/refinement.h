// Remembers how far a board's own probe and runs were from their predictions.
#pragma once

#include "analysis/estimate/cost_model.h"
#include "record/record.h"

namespace headroom {

// Takes from a probe, or from an undisturbed run in TensorRT, what later predictions for its
// platform can use. It ignores every other Record, and a cache that cannot be written.
void refine_predictions(const Record& record);
Refinement recall_refinement(const std::string& platform);

}  // namespace headroom
