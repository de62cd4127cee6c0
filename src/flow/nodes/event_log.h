// What happened in a flow, bounded however long it runs and however often a fault repeats.
#pragma once

#include <deque>
#include <mutex>

#include "base/clock.h"
#include "record/flow.h"

namespace headroom::flow {

class EventLog {
 public:
  // Empty if the node has had too much to say of late. Secrets are masked.
  std::optional<FlowEvent> add(const std::string& node, const std::string& message);
  // The first ones and the latest.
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
