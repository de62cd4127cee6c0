// What the name of a kernel, a layer or an API call gives away.
#pragma once

#include "record/record.h"

namespace headroom {

// Returns the name demangled, and without its return type and parameters.
std::string short_name(const std::string& kernel);
// Returns the short name without its template arguments.
std::string base_name(const std::string& kernel);
// Returns "gemm", "gemv", "convolution" or "attention", the jobs that have many kernels.
Text kernel_family(const std::string& kernel);
// Returns whether it is an FP32 matrix product or convolution that uses no tensor cores.
bool runs_on_cuda_cores(const std::string& kernel);
bool is_elementwise(const std::string& kernel);
// These return whether it only changes the layout or the type of a tensor.
bool is_reformat(const std::string& kernel);
bool is_reformat(const Layer& layer);
bool is_host_copy(const std::string& copy);

// Returns one name for a call, whatever CUDA called it at the time.
std::string modern_call_name(const std::string& call);

struct Launches {
  int64_t count = 0;
  double total_ms = 0;
};

// Sums up the launches of single kernels, and not of graphs. A launch that waited, for a module or
// for room in the queue, counts as an ordinary one where the median tells what that is.
Launches launches_of(const Record& record);

// Returns the part of a call's time that went into starting CUDA.
double startup_ms(const Activity& call, const Record& record);

// Returns the time of the activities for whose name `test` holds.
template <typename Test>
double time_in(const std::vector<Activity>& activities, const Test& test) {
  double total = 0;
  for (const Activity& activity : activities) total += test(activity.name) ? activity.total_ms : 0;
  return total;
}

}  // namespace headroom
