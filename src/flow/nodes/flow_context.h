// All nodes of a running flow share one FlowContext. Any thread may use it.
#pragma once

#include <atomic>

#include "flow/nodes/controls.h"
#include "flow/nodes/event_log.h"
#include "flow/ros/parameter_server.h"
#include "flow/viewer/health.h"

namespace headroom::flow {

class FlowContext {
 public:
  // This shows the user a line.
  using Tell = std::function<void(const std::string&)>;

  // `output` is the descriptor of the user's standard output.
  FlowContext(ros::Names names, Tell tell, int output);

  void stop() { is_stopping_ = true; }
  bool is_stopping() const { return is_stopping_; }
  // Returns false, and soon, if the flow stops.
  bool sleep_until(int64_t due_ns);

  // `log` shows an event, and keeps it for the viewer and the Record. `tell` only shows a line.
  void log(const std::string& node, const std::string& message);
  void tell(const std::string& line) const { tell_(line); }
  const EventLog& events() const { return events_; }
  int output() const { return output_; }

  // Returns the flow's ROS 2 node, which joins the domain on first use.
  ros::Node& ros();
  bool has_joined_ros();
  const ros::Names& ros_names() const { return names_; }
  // Leaves the domain, so that peers need not wait for a lease to run out. No endpoint may be used
  // afterwards.
  void leave_ros();
  Controls& controls() { return controls_; }

  // Returns the nodes' recent rates and latencies and the device's power, for the viewer.
  Json status() const;
  void set_status(Json status);

  // The engine sets this before any node starts.
  viewer::Health health;

 private:
  ros::Names names_;
  Tell tell_;
  int output_;
  EventLog events_;
  Controls controls_;

  std::atomic<bool> is_stopping_ = false;
  mutable std::mutex mutex_;
  Json status_ = Json::object();

  std::mutex joining_;
  std::optional<ros::Node> node_;
  std::list<ros::Server> parameters_;
};

}  // namespace headroom::flow
