#pragma once

#include "media/value.h"
#include "runtime/gpu_frames.h"

namespace headroom {

// Takes pictures to a GPU on a stream of its own, so that a frame travels while models work on the
// one before. It stays on the thread that made it.
class FrameUploader {
 public:
  explicit FrameUploader(Device device) : stream_(device), frames_(stream_) {}

  // Returns once the picture is there.
  SharedImage upload(std::shared_ptr<const Image> image) {
    auto on_gpu = frames_.upload(image->pixels.data(), image->pixels.size());
    stream_.synchronize();
    return {std::move(image), std::move(on_gpu), stream_.device().index};
  }

 private:
  Stream stream_;
  GpuFrames frames_;
};

}  // namespace headroom
