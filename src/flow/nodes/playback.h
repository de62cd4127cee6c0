// What sources have in common: recordings are paced and repeated, and devices are tried again.
#pragma once

#include "flow/nodes/node.h"

namespace headroom::flow {

// `once` gives each frame of a recording as fast as it can. This adds rate, realtime, loop and
// preload, to the parameters and to the source.
NodeType recording(BlockType type, Source once);

// A failure that trying again would not mend.
class PermanentError : public Error {
 public:
  explicit PermanentError(const Error& error) : Error(error) {}
};

// `once` opens a device or a stream and gives its frames, and throws when it is lost. This adds
// `wait`, and opens it again.
NodeType connection(BlockType type, Source once);

// Plays these frames as a recording with these parameters would.
void play_frames(const NodeSetup& setup, const std::vector<Frame>& frames, const Emit& emit);

}  // namespace headroom::flow
