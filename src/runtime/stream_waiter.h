// Waits for a stream as promptly as spinning does, and leaves the core free for most of the time.
// The driver's own sleep wakes up to a tenth of a millisecond late, which a fast model would feel.
#pragma once

#include <map>

#include "runtime/stream.h"

namespace headroom {

class StreamWaiter {
 public:
  explicit StreamWaiter(const Stream& stream) : stream_(stream) {}

  // Says that this graph has been enqueued. A wait sleeps for most of what the same graphs took
  // before, and then spins.
  void expect(const void* graph) { pending_ += reinterpret_cast<uintptr_t>(graph); }
  void wait();

 private:
  bool is_idle() const;

  const Stream& stream_;
  uintptr_t pending_ = 0;
  std::map<uintptr_t, int64_t> usual_ns_;
  // Recent sleeps have ended up to this much too late.
  int64_t lateness_ns_ = 100'000;
};

}  // namespace headroom
