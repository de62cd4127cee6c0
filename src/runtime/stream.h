#pragma once

#include "base/tensor.h"
#include "headroom/cuda_plugin.h"

namespace headroom {

// Sessions enqueue their work here: on a CUDA stream, or for the CPU on the calling thread. It
// belongs to the caller, so that several graphs can follow each other with no wait between them.
class Stream {
 public:
  // A GPU starts waiting work of a higher priority first. 0 is the usual, and the lowest.
  explicit Stream(Device device, int priority = 0);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  Device device() const { return device_; }
  // Returns null on the CPU.
  const HeadroomStream* native() const { return cuda_ != nullptr ? &native_ : nullptr; }

  void synchronize() const {
    if (cuda_ != nullptr) synchronize_cuda();
  }

 private:
  void synchronize_cuda() const;

  Device device_;
  const HeadroomCudaApi* cuda_ = nullptr;
  HeadroomStream native_{};
};

}  // namespace headroom
