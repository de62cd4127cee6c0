#include "flow/nodes/flow_context.h"

#include "base/clock.h"

namespace headroom::flow {

FlowContext::FlowContext(ros::Names names, Tell tell, int output)
    : names_(std::move(names)),
      tell_(std::move(tell)),
      output_(output),
      controls_(
          [this](const std::string& node, const std::string& message) { log(node, message); }) {}

// A condition variable would wait by the wall clock where glibc is old, and that clock may step.
bool FlowContext::sleep_until(int64_t due_ns) {
  constexpr int64_t longest_nap_ns = to_ns(0.05);
  for (int64_t left_ns = 0; !is_stopping_ && (left_ns = due_ns - now_ns()) > 0;)
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left_ns, longest_nap_ns)));
  return !is_stopping_;
}

void FlowContext::log(const std::string& node, const std::string& message) {
  if (const auto event = events_.add(node, message)) tell_(event->node + ": " + event->message);
}

ros::Node& FlowContext::ros() {
  const std::scoped_lock lock(joining_);
  if (node_) return *node_;
  node_.emplace(names_);
  parameters_ = ros::serve_parameters(
      *node_,
      {std::bind_front(&Controls::list, &controls_), std::bind_front(&Controls::set, &controls_)},
      [this](const std::string& complaint) { log("ROS 2", "skipped " + complaint); });
  log("ROS 2", "joined as " + node_->describe());
  return *node_;
}

bool FlowContext::has_joined_ros() {
  const std::scoped_lock lock(joining_);
  return node_.has_value();
}

void FlowContext::leave_ros() {
  const std::scoped_lock lock(joining_);
  parameters_.clear();
  node_.reset();
}

Json FlowContext::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

void FlowContext::set_status(Json status) {
  const std::scoped_lock lock(mutex_);
  status_ = std::move(status);
}

}  // namespace headroom::flow
