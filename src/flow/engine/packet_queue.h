// The bounded queue before a node. Packets that leave it are destroyed outside its lock, since the
// end of a frame's context may push others.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "flow/nodes/frame.h"

namespace headroom::flow {

class PacketQueue {
 public:
  // With `capacity` packets of its input waiting, it takes the place of the oldest if `may_drop`,
  // and else waits. Returns the packet that is lost, if one is.
  std::optional<Packet> push(Packet packet, size_t capacity, bool may_drop);
  // Ahead of the others. Returns it if it is not taken.
  std::optional<Packet> push_urgent(Packet packet);

  // Empty once it is closed and drained, or at once if it is empty and not to wait.
  std::optional<Packet> pop(bool waits = true);
  // Until its node has asked for a packet, or is not going to.
  void wait_until_wanted();

  // While its node is away, live frames are turned back.
  void set_absent(bool is_absent);
  void close();
  // Closes it, and returns what was waiting.
  std::deque<Packet> abandon();

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable drained_;
  std::deque<Packet> urgent_;
  std::deque<Packet> waiting_;
  bool is_wanted_ = false;
  bool is_absent_ = false;
  bool is_closed_ = false;
};

}  // namespace headroom::flow
