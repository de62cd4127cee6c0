// A GpuQueue puts Headroom's own work on a stream: uploads, copies, and the kernels that run before
// and after a model's graphs. It is used on the stream's thread.
#pragma once

#include "headroom/cuda_queue_plugin.h"
#include "media/value.h"
#include "runtime/pool.h"
#include "runtime/stage_clock.h"
#include "runtime/stream_waiter.h"

namespace headroom {

#define HEADROOM_NAME_OF(name, Arguments) \
  constexpr const char* kernel_for(const Arguments&) { return #name; }
HEADROOM_KERNELS(HEADROOM_NAME_OF)
#undef HEADROOM_NAME_OF

// Returns enough blocks for `count` items in each of `rows` rows, up to what fills any GPU.
HeadroomGrid grid_for(int64_t count, int64_t rows = 1);
// Returns a view of a contiguous tensor of floats, from the element `first` on.
HeadroomTable table_of(const Tensor& tensor, int64_t first, int64_t entry_step, int64_t field_step);

class GpuQueue {
 public:
  using Buffer = std::shared_ptr<std::byte* const>;

  GpuQueue(const Stream& stream, StageClock& clock);

  // Throws if the kernels cannot be compiled here. They then serve every queue on this GPU.
  void load_kernels() const;
  // The type of the arguments tells which kernel it is.
  void launch(const auto& arguments, HeadroomGrid grid) {
    launch(kernel_for(arguments), &arguments, grid);
  }

  // A graph says so here when it has been enqueued, so that `wait` knows how long it may sleep.
  void expect(const void* graph) { waiter_.expect(graph); }
  void wait();
  // Does the same if there may be work left.
  void finish();

  // Memory of both kinds lasts until the next `wait` has returned. Mapped memory lies on the host,
  // where kernels can read and write it in place, and holds its values until the queue's next call.
  template <typename T>
  T* scratch(size_t count) {
    return reinterpret_cast<T*>(*lent_.emplace_back(on_device_.lend(count * sizeof(T))));
  }
  template <typename T>
  T* mapped(size_t count) {
    return reinterpret_cast<T*>(*lent_.emplace_back(on_host_.lend(count * sizeof(T))));
  }
  // This mapped memory lasts as long as its holder.
  Buffer mapped_buffer(size_t bytes) { return on_host_.lend(bytes); }
  void clear(void* on_device, size_t bytes);

  // The picture must last until the next `wait`. A GPU that shares the host's memory reads a pinned
  // picture where it lies. YUV goes as it is, and a kernel makes its colours.
  Buffer upload(const LazyImage& image);
  // Returns the colours of a picture on the device. Only NV12 has a plane of `chroma`.
  Buffer convert_yuv(const uint8_t* pixels, const uint8_t* chroma, const PixelLayout& layout);
  Buffer upload(const void* bytes, size_t count);
  Tensor upload(const Tensor& contiguous);
  // The result has the tensor's type and shape, and values that mean nothing.
  Tensor allocate_like(Tensor tensor);

  // The target is contiguous, and each tensor lies on the device or in mapped memory.
  static bool can_copy(const Tensor& source, DataType target_type);
  void copy(const Tensor& source, const Tensor& target);

  // These wait, and return copies on the host. `fetch` gives all floats as float32, and leaves a
  // tensor that is on the host as it is.
  Tensor download(const Tensor& contiguous);
  std::vector<Tensor> fetch(std::vector<Tensor> tensors);
  Plane fetch_plane(const Tensor& map);

 private:
  void launch(const char* kernel, const void* arguments, HeadroomGrid grid);
  std::byte* allocate(bool on_host, size_t bytes);
  void copy_bytes(void* target, const void* source, size_t bytes);
  void copy_words(void* target, const void* source, size_t bytes);
  void keep_pinned(size_t bytes);
  Buffer upload_frame(const FrameVector<uint8_t>& bytes, const LazyImage& owner);

  const Stream& stream_;
  StageClock& clock_;
  StreamWaiter waiter_{stream_};
  std::optional<bool> is_integrated_;
  Pool<std::byte*> on_device_;
  Pool<std::byte*> on_host_;
  std::vector<Buffer> lent_;
};

}  // namespace headroom
