#include "media/image/frame_memory.h"

#include <map>
#include <mutex>

#include "base/files.h"

namespace headroom {
namespace {

// The driver copies anything smaller in a few microseconds.
constexpr size_t least_pinned_frame = size_t{64} << 10U;
constexpr size_t most_pinned_bytes = 128 * mebibyte;

struct PinnedFrames {
  std::multimap<size_t, void*>::iterator find_free(size_t bytes) {
    const auto found = free.lower_bound(bytes);
    return found != free.end() && found->first < 2 * bytes ? found : free.end();
  }

  std::mutex mutex;
  std::map<const void*, size_t> sizes;
  std::multimap<size_t, void*> free;
  size_t total_bytes = 0;
};

// An allocator has no owner, and threads may still free pictures while the process ends.
PinnedFrames& pinned_frames() {
  static auto* const frames = new PinnedFrames;
  return *frames;
}

}  // namespace

void* allocate_frame(size_t bytes) {
  if (bytes >= least_pinned_frame) {
    PinnedFrames& frames = pinned_frames();
    const std::scoped_lock lock(frames.mutex);
    if (const auto found = frames.find_free(bytes); found != frames.free.end())
      return frames.free.extract(found).mapped();
  }
  return ::operator new(bytes);
}

void free_frame(void* memory, size_t bytes) {
  if (bytes >= least_pinned_frame) {
    PinnedFrames& frames = pinned_frames();
    const std::scoped_lock lock(frames.mutex);
    if (const auto found = frames.sizes.find(memory); found != frames.sizes.end()) {
      frames.free.emplace(found->second, memory);
      return;
    }
  }
  ::operator delete(memory);
}

bool is_pinned_frame(const void* memory) {
  PinnedFrames& frames = pinned_frames();
  const std::scoped_lock lock(frames.mutex);
  return frames.sizes.contains(memory);
}

void keep_pinned_frame_free(size_t bytes, const std::function<std::byte*(size_t)>& pin) {
  // The spare eighth lets pictures of nearly the same size share a block.
  const size_t size = bytes + bytes / 8;
  PinnedFrames& frames = pinned_frames();
  std::unique_lock lock(frames.mutex);
  if (bytes < least_pinned_frame || frames.find_free(bytes) != frames.free.end() ||
      frames.total_bytes + size > most_pinned_bytes)
    return;
  frames.total_bytes += size;
  lock.unlock();
  void* memory = pin(size);
  lock.lock();
  frames.sizes.emplace(memory, size);
  frames.free.emplace(size, memory);
}

}  // namespace headroom
