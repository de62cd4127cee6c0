#pragma once

#include "media/value.h"
#include "runtime/gpu_queue.h"

namespace headroom {

// Takes pictures to a GPU on a stream of its own, so that a frame travels while models work on the
// one before. It stays on the thread that made it.
class FrameUploader {
 public:
  explicit FrameUploader(Device device) : stream_(device) {}

  const Stream& stream() const { return stream_; }

  // Returns a copy on the host that goes up faster, while there is pinned memory left.
  LazyImage pinned(const LazyImage& image);

  // Each returns once the picture is there. The last two take one that a decoder has left on the
  // GPU, and the decoder may then have its memory back.
  SharedImage upload(LazyImage image);
  LazyImage take(const HeadroomNv12& picture);
  LazyImage take_nvmm(const void* surface, Size size);

 private:
  Stream stream_;
  StageClock clock_{stream_};
  GpuQueue gpu_{stream_, clock_};
};

}  // namespace headroom
