#pragma once

#include "media/value.h"
#include "runtime/gpu_queue.h"

namespace headroom {

// Takes pictures to a GPU on a stream of its own, so that a frame travels while models work on the
// one before. It stays on the thread that made it.
class FrameUploader {
 public:
  explicit FrameUploader(Device device) : stream_(device) {}

  // Returns once the picture is there.
  SharedImage upload(LazyImage image) {
    clock_.restart();
    auto on_gpu = gpu_.upload(image);
    gpu_.wait();
    return {std::move(image), std::move(on_gpu), stream_.device().index};
  }

 private:
  Stream stream_;
  StageClock clock_{stream_};
  GpuQueue gpu_{stream_, clock_};
};

}  // namespace headroom
