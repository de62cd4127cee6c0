// Sets a model's work against a device's ceiling. docs/guides/explaining.md gives the reasoning.
#pragma once

#include "model/onnx/work.h"
#include "record/record.h"

namespace headroom {

ModelWork describe_work(const GraphWork& work, int64_t batch);

// Returns the time of each of the graph's layers, where the Record's profile can be traced to it.
std::vector<Number> measured_ms_of(const GraphWork& work, const Record& record);

// Estimates the least time, a likely range and the fit, for a board that the model has not run on.
Roofline estimate_on(const GraphWork& work, const PlatformInfo& platform);

// Sets the Record's times against its measured ceiling, or else its platform's peak. It returns
// nothing if the Record has neither for the device that the model ran on.
std::optional<Roofline> place_under_ceiling(const GraphWork& work, const Record& record);

}  // namespace headroom
