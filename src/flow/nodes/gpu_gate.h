#pragma once

#include <mutex>
#include <shared_mutex>

namespace headroom::flow {

// A thread shares the gate to use the GPU, and owns it to capture a CUDA graph, during which other
// threads must leave the GPU alone.
class GpuGate {
 public:
  std::shared_lock<std::shared_mutex> share() {
    const std::scoped_lock turn(turnstile_);
    return std::shared_lock(gate_);
  }

  // The turnstile keeps threads that overlap each other from shutting this one out for ever.
  std::unique_lock<std::shared_mutex> own() {
    const std::scoped_lock turn(turnstile_);
    return std::unique_lock(gate_);
  }

 private:
  std::mutex turnstile_;
  std::shared_mutex gate_;
};

}  // namespace headroom::flow
