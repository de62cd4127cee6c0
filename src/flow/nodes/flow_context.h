// What all nodes of a running flow share. Any thread may use it.
#pragma once

#include <atomic>

#include "flow/nodes/controls.h"
#include "flow/nodes/event_log.h"
#include "flow/ros/parameter_server.h"

namespace headroom::flow {

class FlowContext {
 public:
  // Shows the user a line.
  using Tell = std::function<void(const std::string&)>;

  // `output` is the descriptor of the user's standard output.
  FlowContext(ros::Names names, Tell tell, int output);

  void stop() { is_stopping_ = true; }
  bool is_stopping() const { return is_stopping_; }
  // Returns false, and soon, if the flow stops.
  bool sleep_until(int64_t due_ns);

  // An event is shown, and kept for the viewer and the Record. What is told is only shown.
  void log(const std::string& node, const std::string& message);
  void tell(const std::string& line) const { tell_(line); }
  const EventLog& events() const { return events_; }
  int output() const { return output_; }

  // Joins the domain on first use.
  ros::Node& ros();
  // So that peers need not wait for its lease to run out. No endpoint may be used after it.
  void leave_ros();
  Controls& controls() { return controls_; }

  // For the viewer: the nodes' rates and latencies of late, and the device's power.
  Json status() const;
  void set_status(Json status);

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
  std::optional<ros::ParameterServer> parameters_;
};

}  // namespace headroom::flow
