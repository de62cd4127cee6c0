// Sources share this code: recordings are paced and repeated, and devices are tried again.
#pragma once

#include "flow/nodes/node.h"

namespace headroom::flow {

// Returns a type of source that paces and repeats `once`, which gives each frame of a recording as
// fast as it can. The type gains the parameters rate, realtime, loop and preload. Each node calls
// a copy of its own, which may keep things from lap to lap.
NodeType recording(BlockType type, Source once);

// A source throws this for a failure that trying again would not mend.
class PermanentError : public Error {
 public:
  explicit PermanentError(const Error& error) : Error(error) {}
};

// Returns a type of source that calls `once` again whenever it throws. `once` opens a device or a
// stream and gives its frames. The type gains the parameter `wait`.
NodeType connection(BlockType type, Source once);

struct Playback {
  // If this is set, it takes the place of the frames' own rate.
  Number rate_hz;
  bool is_realtime = false;
  bool loops = false;
};

void play_frames(const NodeSetup& setup, const Playback& playback, const std::vector<Frame>& frames,
                 const Emit& emit);

}  // namespace headroom::flow
