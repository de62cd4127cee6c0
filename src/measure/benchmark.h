#pragma once

#include "core/progress.h"
#include "headroom/cuda_plugin.h"
#include "measure/job.h"

namespace headroom {

// Measures the job at each batch size, as many times as asked, and adds the results to `record`,
// whose context and model are already filled in. `gpu` is null for the CPU.
//
// Returns the failure that ended it early, if one did. The record then holds what came before.
std::optional<Error> run_benchmark(Job job, const HeadroomGpu* gpu, Record& record,
                                   Progress& progress);

}  // namespace headroom
