#include "flow/nodes/event_log.h"

#include "base/secrets.h"

namespace headroom::flow {
namespace {

constexpr size_t max_events = 200;
constexpr ptrdiff_t kept_first_events = 50;
constexpr size_t max_event_length = 1000;
// A node may log this many at once, and then one in each period.
constexpr int64_t event_burst = 10;
constexpr int64_t event_period_ns = to_ns(2);

}  // namespace

std::optional<FlowEvent> EventLog::add(const std::string& node, const std::string& message) {
  const int64_t at_ns = now_ns();
  const std::scoped_lock lock(mutex_);
  auto& [spent_until_ns, held_back] = allowances_[node];
  if (spent_until_ns >= at_ns + event_burst * event_period_ns) {
    ++held_back;
    return {};
  }
  spent_until_ns = std::max(spent_until_ns, at_ns) + event_period_ns;
  std::string text = redact(message).substr(0, max_event_length);
  if (held_back > 0) text += fmt::format(" ({} more are not shown)", std::exchange(held_back, 0));
  if (events_.size() == max_events) events_.erase(events_.begin() + kept_first_events);
  return events_.emplace_back(FlowEvent{to_seconds(at_ns - origin_ns_), node, std::move(text)});
}

std::vector<FlowEvent> EventLog::all() const {
  const std::scoped_lock lock(mutex_);
  return {events_.begin(), events_.end()};
}

}  // namespace headroom::flow
