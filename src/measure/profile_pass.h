// A worker does this in place of timing when its job is to profile.
#pragma once

#include "base/files.h"
#include "measure/graph_workload.h"
#include "measure/job.h"

namespace headroom {

// Kernels are profiled as the headline ran them. Layers need a pass of their own, with no CUDA
// graph.
inline constexpr const char* kernel_pass = "kernels";
inline constexpr const char* layer_pass = "layers";

// The worker leaves it in the job's trace folder, beside the events.
struct PassResult {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t inferences = 0;
  std::vector<LayerSpan> layers;
  std::optional<ShapeChanges> shape_changes;
};

// This must follow the runtime's loading, so that a CUPTI that it brings is the one used.
void start_tracing(const Job& job, const Runner& runner);
void run_profile_pass(const Job& job, Runner& runner, const Tensors& inputs);
// Returns nothing if the worker did not get that far.
std::optional<PassResult> load_pass_result(const fs::path& folder);

}  // namespace headroom
