#pragma once

#include <cuda.h>

#include <map>

#include "headroom/cuda_plugin.h"

namespace headroom::plugin {

HeadroomGpu describe_gpu(int index);
// The context is kept to the end of the process, since runtimes cache memory in it.
CUcontext primary_context(int index);
HeadroomStream create_stream(int index, int priority = 0);
void destroy_stream(const HeadroomStream& stream);

// An event belongs to one device, and a thread may work on several.
class ThreadEvents {
 public:
  explicit ThreadEvents(unsigned flags) : flags_(flags) {}
  ThreadEvents(const ThreadEvents&) = delete;
  ThreadEvents& operator=(const ThreadEvents&) = delete;
  ~ThreadEvents();

  // The device's context must be current.
  CUevent on(int device);

 private:
  unsigned flags_;
  std::map<int, CUevent> by_device_;
};

}  // namespace headroom::plugin
