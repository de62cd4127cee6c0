// A CUDA graph of whatever is enqueued on a stream. The driver's calls are declared here, so that
// a plug-in builds on a machine with no CUDA headers.
#pragma once

#include <memory>

#include "common/library.h"

namespace headroom::plugin {

class CudaGraph {
 public:
  template <typename Work>
  CudaGraph(void* stream, const Work& enqueue) : stream_(stream) {
    constexpr int this_thread_only = 1;
    call("cuStreamBeginCapture_v2", stream, this_thread_only);
    void* graph = nullptr;
    try {
      enqueue();
    } catch (...) {
      // The stream is the caller's, and is of no use until the capture has ended.
      if (driver_.need<int(void*, void**)>("cuStreamEndCapture")(stream, &graph) == 0)
        driver_.need<int(void*)>("cuGraphDestroy")(graph);
      throw;
    }
    call("cuStreamEndCapture", stream, &graph);
    const Handle recorded(graph, driver_.need<int(void*)>("cuGraphDestroy"));
    void* executable = nullptr;
    call("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    executable_.reset(executable);
  }

  void launch() const { check("cuGraphLaunch", launch_(executable_.get(), stream_)); }

 private:
  using Handle = std::unique_ptr<void, int (*)(void*)>;

  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(name, driver_.need<int(Arguments...)>(name)(arguments...));
  }

  void check(const char* name, int status) const {
    if (status == 0) return;
    const char* text = nullptr;
    driver_.need<int(int, const char**)>("cuGetErrorString")(status, &text);
    throw std::runtime_error(std::string(name) + " failed: " + (text != nullptr ? text : "?"));
  }

  Library driver_{"libcuda.so.1", "no NVIDIA driver answers"};
  int (*launch_)(void*, void*) = driver_.need<int(void*, void*)>("cuGraphLaunch");
  void* stream_;
  Handle executable_{nullptr, driver_.need<int(void*)>("cuGraphExecDestroy")};
};

}  // namespace headroom::plugin
