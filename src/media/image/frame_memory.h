// Pictures and planes take their memory from here. Once a process uses a GPU, that is pinned memory
// where there is some, so a decoder's output reaches the GPU with no copy by the host.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace headroom {

// Any thread may call these three. None of them calls the GPU's driver.
void* allocate_frame(size_t bytes);
void free_frame(void* memory, size_t bytes);
bool is_pinned_frame(const void* memory);

// Sees to it that the next frame of this size finds pinned memory, unless 128 MiB are pinned
// already. The memory that `pin` returns is never freed.
void keep_pinned_frame_free(size_t bytes, const std::function<std::byte*(size_t bytes)>& pin);

template <typename T>
struct FrameAllocator {
  using value_type = T;

  FrameAllocator() = default;
  template <typename Other>
  explicit FrameAllocator(const FrameAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_frame(count * sizeof(T))); }
  void deallocate(T* values, size_t count) { free_frame(values, count * sizeof(T)); }
  bool operator==(const FrameAllocator&) const = default;
};

template <typename T>
using FrameVector = std::vector<T, FrameAllocator<T>>;

}  // namespace headroom
