// These services answer `ros2 param` with the controls of a flow's cameras.
#pragma once

#include <list>

#include "flow/ros/service.h"
#include "media/camera/camera.h"

namespace headroom::ros {

struct ControlAccess {
  std::function<std::vector<CameraControl>()> list;
  // This sets a control, or throws the reason why it cannot.
  std::function<void(const std::string& name, const std::string& value)> set;
};

std::list<Server> serve_parameters(Node& node, const ControlAccess& controls,
                                   const Server::Complain& complain);

}  // namespace headroom::ros
