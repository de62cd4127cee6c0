// The services behind `ros2 param`, for a camera's controls.
#pragma once

#include <list>

#include "flow/ros/service.h"
#include "media/camera/camera.h"

namespace headroom::ros {

class ParameterServer {
 public:
  using List = std::function<std::vector<CameraControl>()>;
  // Throws the reason if it refuses.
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
  // Why it was refused, if it was.
  Text try_to_set(const std::string& name, const Text& value) const;

  List list_;
  Set set_;
  std::list<Server> servers_;
};

}  // namespace headroom::ros
