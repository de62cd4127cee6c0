#include "flow/engine/packet_queue.h"

#include "base/clock.h"

namespace headroom::flow {

std::optional<Packet> PacketQueue::push(Packet packet, size_t capacity, bool may_drop) {
  std::optional<Packet> lost;
  std::unique_lock lock(mutex_);
  const auto is_full = [&] {
    return static_cast<size_t>(std::ranges::count(waiting_, packet.input, &Packet::input)) >=
           capacity;
  };
  const auto is_turned_back = [&] { return is_closed_ || (is_absent_ && packet.frame->is_live); };
  drained_.wait(lock, [&] { return may_drop || !is_full() || is_turned_back(); });
  if (is_turned_back()) return packet;
  if (is_full()) {
    const auto oldest = std::ranges::find(waiting_, packet.input, &Packet::input);
    lost = std::move(*oldest);
    waiting_.erase(oldest);
  }
  waiting_.push_back(std::move(packet));
  lock.unlock();
  filled_.notify_one();
  return lost;
}

std::optional<Packet> PacketQueue::push_urgent(Packet packet) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_ || is_absent_) return packet;
  urgent_.push_back(std::move(packet));
  filled_.notify_one();
  return {};
}

std::optional<Packet> PacketQueue::pop(Count deadline_ns) {
  std::unique_lock lock(mutex_);
  const auto has_packet = [&] { return !urgent_.empty() || !waiting_.empty(); };
  if (!has_packet()) {
    is_wanted_ = true;
    drained_.notify_all();
    const auto is_over = [&] { return has_packet() || is_closed_; };
    if (!deadline_ns) filled_.wait(lock, is_over);
    if (deadline_ns > now_ns())
      filled_.wait_for(lock, std::chrono::nanoseconds(*deadline_ns - now_ns()), is_over);
    if (!has_packet()) return {};
  }
  std::deque<Packet>& queue = urgent_.empty() ? waiting_ : urgent_;
  Packet packet = std::move(queue.front());
  queue.pop_front();
  is_wanted_ = false;
  lock.unlock();
  drained_.notify_all();
  return packet;
}

void PacketQueue::wait_until_wanted() {
  std::unique_lock lock(mutex_);
  drained_.wait(lock, [&] { return (is_wanted_ && waiting_.empty()) || is_absent_ || is_closed_; });
}

void PacketQueue::set_absent(bool is_absent) {
  const std::scoped_lock lock(mutex_);
  is_absent_ = is_absent;
  drained_.notify_all();
}

void PacketQueue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  filled_.notify_all();
  drained_.notify_all();
}

std::deque<Packet> PacketQueue::abandon() {
  close();
  const std::scoped_lock lock(mutex_);
  std::deque<Packet> left = std::exchange(waiting_, {});
  append(left, std::exchange(urgent_, {}));
  return left;
}

}  // namespace headroom::flow
