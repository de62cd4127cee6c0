// Sets a model's work against a device's ceiling. docs/guides/explaining.md gives the reasoning.
#pragma once

#include "model/onnx/work.h"
#include "record/record.h"

namespace headroom {

ModelWork describe_work(const GraphWork& work, int64_t batch);

// For a board that the model has not run on: the bound, a likely range, and whether it fits.
Roofline estimate_on(const GraphWork& work, const PlatformInfo& platform);

// Under the Record's measured ceiling, or else its platform's peak, and beside its times. Empty if
// it has neither for the device that the model ran on.
std::optional<Roofline> place_under_ceiling(const GraphWork& work, const Record& record);

}  // namespace headroom
