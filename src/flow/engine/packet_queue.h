// A PacketQueue is the bounded queue before a node. Packets that leave it are destroyed outside its
// lock, since releasing a frame's context may push others.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "flow/nodes/frame.h"

namespace headroom::flow {

class PacketQueue {
 public:
  // Adds a packet. If `capacity` packets of its input wait already, it replaces the oldest if
  // `may_drop`, and else waits for room. Returns the packet that is lost, if one is.
  std::optional<Packet> push(Packet packet, size_t capacity, bool may_drop);
  // Adds a packet ahead of the others. Returns it if the queue is closed or its node is absent.
  std::optional<Packet> push_urgent(Packet packet);

  // Returns the next packet. Returns nothing once the queue is closed and drained, or if it
  // is still empty at the deadline.
  std::optional<Packet> pop(Count deadline_ns = {});
  // Blocks until the node has asked for a packet, or is not going to.
  void wait_until_wanted();

  // While the node is absent, `push` turns live frames back.
  void set_absent(bool is_absent);
  void close();
  // Closes the queue, and returns the packets that were waiting.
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
