// Takes frames to a GPU, makes a model's input of them there, and brings its outputs back.
#pragma once

#include "headroom/frame_work.h"
#include "runtime/image_input.h"
#include "runtime/pool.h"
#include "runtime/stream.h"

namespace headroom {

// All work is ordered on the stream, and on its thread.
class GpuFrames {
 public:
  using Buffer = std::shared_ptr<std::byte* const>;

  // A recipe with its weights on the device.
  struct Recipe {
    HeadroomResampling work;
    Buffer taps;
  };

  explicit GpuFrames(const Stream& stream);

  // Throws if they cannot be compiled here. Only `upload` works without them.
  void load_kernels() const;

  Buffer upload(const void* bytes, size_t count);
  Tensor upload(const Tensor& tensor);
  Recipe upload(const InputRecipe& recipe, Size input);
  void resample(const Recipe& recipe, const Buffer& pixels, int width, const Tensor& input,
                int64_t slot) const;

  static bool can_fetch(const Tensor& output);
  // Waits, without spinning. Floats come as contiguous float32, in pinned memory.
  std::vector<Tensor> fetch(std::vector<Tensor> outputs);

 private:
  void copy(void* target, const void* source, size_t bytes) const;

  const Stream& stream_;
  Pool<std::byte*> on_device_;
  Pool<std::byte*> pinned_;
};

}  // namespace headroom
