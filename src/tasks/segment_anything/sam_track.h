// A track is one object that SAM 2 follows through a video, with its bank of memories.
#pragma once

#include "tasks/segment_anything/sam_decoder.h"

namespace headroom {

inline constexpr const char* memory_encoder_graph = "memory_encoder";
inline constexpr const char* memory_attention_graph = "memory_attention";

// Holds the entry of the prompted frame and those of the latest. Attention does not depend on their
// order, so a new one takes the oldest's place and none is moved.
class MemoryRing {
 public:
  // The capacity includes the first entry.
  explicit MemoryRing(int64_t capacity) : capacity_(capacity) {}

  // The entry's first axis has the size 1. It stays on the GPU if it is there.
  void add(const Tensor& entry, Runner& runner);
  Tensor entries() const;
  // Returns each entry's age in frames, counted from the next frame.
  std::vector<float> ages() const;

 private:
  int64_t capacity_;
  int64_t count_ = 0;
  Tensor storage_;
  // Each entry came from this frame.
  std::vector<int64_t> frames_;
};

class Track {
 public:
  // It keeps this many of each, with those of the prompted frame.
  static constexpr int64_t memory_count = 7;
  static constexpr int64_t pointer_count = 16;

  explicit Track(Prompt prompt) : prompt_(std::move(prompt)) {}

  // The prompt marks the object in the first frame. Its mask is empty while it is out of view.
  Object follow(SamDecoder& decoder);

 private:
  Tensor recall(const Tensor& embedding, Runner& runner) const;

  Prompt prompt_;
  bool started_ = false;
  // SAM 2.1 was trained with these capacities.
  MemoryRing memories_{memory_count};
  MemoryRing pointers_{pointer_count};
};

}  // namespace headroom
