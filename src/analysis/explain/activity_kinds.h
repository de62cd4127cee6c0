// What the name of a kernel, a layer or an API call gives away.
#pragma once

#include "record/record.h"

namespace headroom {

// Demangled, and without its return type and parameters.
std::string short_name(const std::string& kernel);
// Also without its template arguments.
std::string base_name(const std::string& kernel);
// The job that libraries have many kernels for: "gemm", "gemv", "convolution" or "attention".
Text kernel_family(const std::string& kernel);
// A matrix product or convolution in FP32 that leaves the tensor cores out.
bool runs_on_cuda_cores(const std::string& kernel);
bool is_elementwise(const std::string& kernel);
// It only changes the layout or the type of a tensor.
bool is_reformat(const std::string& kernel);
bool is_reformat(const Layer& layer);
bool is_host_copy(const std::string& copy);

// One name for a call, whatever CUDA called it at the time.
std::string modern_call_name(const std::string& call);

struct Launches {
  int64_t count = 0;
  double total_ms = 0;
};

// Of single kernels, not of graphs. Launches that waited, for a module or for room in the queue,
// count as ordinary ones where the median tells what that is.
Launches launches_of(const Record& record);

// The part of a call's time that went into starting CUDA.
double startup_ms(const Activity& call, const Record& record);

// The time of the activities for whose name `test` holds.
template <typename Test>
double time_in(const std::vector<Activity>& activities, const Test& test) {
  double total = 0;
  for (const Activity& activity : activities) total += test(activity.name) ? activity.total_ms : 0;
  return total;
}

}  // namespace headroom
