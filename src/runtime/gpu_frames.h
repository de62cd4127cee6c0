// Takes frames to a GPU, makes a model's input of them there, and brings its outputs back.
#pragma once

#include "headroom/frame_work.h"
#include "runtime/image_input.h"
#include "runtime/pool.h"
#include "runtime/stream.h"

namespace headroom {

// All of its work is ordered on the stream, and is called for on the stream's thread.
class GpuFrames {
 public:
  using Buffer = std::shared_ptr<std::byte* const>;

  // This is an InputRecipe whose weights are on the device.
  struct Recipe {
    HeadroomResampling work;
    Buffer taps;
  };

  explicit GpuFrames(const Stream& stream);

  // Throws if the kernels cannot be compiled here. `resample` and `fetch` need them.
  void load_kernels() const;

  Buffer upload(const void* bytes, size_t count);
  Tensor upload(const Tensor& tensor);
  // The result has the tensor's type and shape, and values that mean nothing.
  Tensor allocate_like(Tensor tensor);
  // Waits for a contiguous tensor, and returns a copy of it on the host.
  Tensor download(const Tensor& tensor) const;
  Recipe upload(const InputRecipe& recipe, Size input);
  void resample(const Recipe& recipe, const Buffer& pixels, int width, const Tensor& input,
                int64_t slot) const;

  static bool can_fetch(const Tensor& output);
  // Waits for the outputs without spinning. Floats come as contiguous float32, in pinned memory.
  std::vector<Tensor> fetch(std::vector<Tensor> outputs);

 private:
  void copy(void* target, const void* source, size_t bytes) const;

  const Stream& stream_;
  Pool<std::byte*> on_device_;
  Pool<std::byte*> pinned_;
};

}  // namespace headroom
