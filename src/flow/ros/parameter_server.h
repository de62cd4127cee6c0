// A ParameterServer answers `ros2 param` with the controls of a flow's cameras.
#pragma once

#include <list>

#include "flow/ros/service.h"
#include "media/camera/camera.h"

namespace headroom::ros {

class ParameterServer {
 public:
  using List = std::function<std::vector<CameraControl>()>;
  // This sets a control, or throws the reason why it cannot.
  using Set = std::function<void(const std::string& name, const std::string& value)>;

  ParameterServer(Node& node, List list, Set set, const Server::Complain& complain);

 private:
  std::vector<std::optional<CameraControl>> read_named(Reader& in) const;
  void list(Reader& in, Writer& out) const;
  void get(Reader& in, Writer& out) const;
  void get_types(Reader& in, Writer& out) const;
  void describe(Reader& in, Writer& out) const;
  void set_each(Reader& in, Writer& out) const;
  void set_all(Reader& in, Writer& out) const;
  // Returns why the value was refused, or nothing if it was set.
  Text try_to_set(const std::string& name, const Text& value) const;

  List list_;
  Set set_;
  std::list<Server> servers_;
};

}  // namespace headroom::ros
