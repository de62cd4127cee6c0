#include "flow/engine/flow_state.h"

namespace headroom::flow {

void FlowState::note_end(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (!end_reason_) end_reason_ = reason;
}

void FlowState::fail(const std::string& node, const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = Error(error.code(), fmt::format("{}: {}", node, error.what()));
  end_reason_ = "failure";
  context.stop();
}

Text FlowState::end_reason() const {
  const std::scoped_lock lock(mutex_);
  return end_reason_;
}

std::optional<Error> FlowState::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

void FlowState::guard(const std::string& node, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& exception) {
    fail(node, as_error(exception));
  }
}

bool FlowState::check_time(int64_t since_ns) {
  if (plan.is_trial || !plan.duration_s || to_seconds(now_ns() - since_ns) < *plan.duration_s)
    return true;
  note_end("duration");
  context.stop();
  return false;
}

void FlowState::add_latency(int64_t captured_ns, int64_t duration_ns) {
  const std::scoped_lock lock(mutex_);
  samples_.add(captured_ns, duration_ns);
  latencies_.add(duration_ns);
}

Durations FlowState::take_latencies() {
  const std::scoped_lock lock(mutex_);
  return summarize(std::exchange(latencies_, {}));
}

}  // namespace headroom::flow
