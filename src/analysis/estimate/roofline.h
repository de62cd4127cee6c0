// Sets a model's work against a device's ceiling. docs/guides/explaining.md gives the reasoning.
#pragma once

#include "analysis/estimate/cost_model.h"
#include "record/record.h"

namespace headroom {

ModelWork describe_work(const GraphWork& work, int64_t batch);

// Returns the time of each of the graph's layers, where the Record's profile can be traced to it.
std::vector<Number> measured_ms_of(const GraphWork& work, const Record& record);

// These estimate the least time, the expected one and the fit, for a board that the model has not
// run on.
Roofline estimate_on(const GraphWork& work, int64_t batch, const PlatformInfo& platform,
                     const Refinement& refinement);
Roofline estimate_on(const LanguageModel& model, const PlatformInfo& platform,
                     const Refinement& refinement);

// Sets the Record's times against its measured ceiling, or else its platform's peak. It returns
// nothing if the Record has neither for the device that the model ran on.
std::optional<Roofline> place_under_ceiling(const GraphWork& work, const Record& record);

}  // namespace headroom
