// An EventLog keeps what happened in a flow. Its size is bounded, however long the flow runs and
// however often a fault repeats.
#pragma once

#include <deque>
#include <mutex>

#include "base/clock.h"
#include "record/flow.h"

namespace headroom::flow {

class EventLog {
 public:
  // Returns the event with its secrets masked, or nothing if the node has logged too much of late.
  std::optional<FlowEvent> add(const std::string& node, const std::string& message);
  // Returns the first events and the latest ones.
  std::vector<FlowEvent> all() const;

 private:
  struct Allowance {
    int64_t spent_until_ns = 0;
    int64_t held_back = 0;
  };

  int64_t origin_ns_ = now_ns();
  mutable std::mutex mutex_;
  std::deque<FlowEvent> events_;
  std::map<std::string, Allowance> allowances_;
};

}  // namespace headroom::flow
