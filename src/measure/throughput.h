#pragma once

#include "measure/model_instance.h"

namespace headroom {

// Runs these samples round and round for a moment as a flow does, with one thread that uploads the
// next batch and another that finishes the last. Returns the samples for each second, or nothing if
// the model never got past its first-run work.
Number measure_throughput(ModelInstance& model, std::vector<LoadedSample> samples);

}  // namespace headroom
