#include "flow/engine/frame_latencies.h"

#include "base/clock.h"

namespace headroom::flow {

void FrameLatencies::add_frame(int64_t captured_ns) {
  // A model that never answers must not fill the memory.
  constexpr size_t most_waiting = 100'000;
  const std::scoped_lock lock(mutex_);
  waiting_.push_back({captured_ns});
  if (waiting_.size() > most_waiting) count_oldest(now_ns());
}

void FrameLatencies::add_result(size_t model, int64_t frame, int64_t at_ns) {
  const std::scoped_lock lock(mutex_);
  int64_t& next = unanswered_.at(model);
  for (next = std::max(next, oldest_); next <= frame; ++next) {
    int64_t& answered_ns = waiting_.at(next - oldest_).answered_ns;
    answered_ns = std::max(answered_ns, at_ns);
  }
  while (oldest_ < std::ranges::min(unanswered_)) count_oldest(waiting_.front().answered_ns);
}

void FrameLatencies::give_up() {
  const std::scoped_lock lock(mutex_);
  while (!waiting_.empty()) count_oldest(now_ns());
}

void FrameLatencies::count_oldest(int64_t end_ns) {
  const int64_t captured_ns = waiting_.front().captured_ns;
  state_.add_latency(captured_ns, end_ns - captured_ns);
  waiting_.pop_front();
  ++oldest_;
}

}  // namespace headroom::flow
