// The viewer and ROS 2 read and set the controls of a flow's cameras here. Each control is named
// NODE.CONTROL.
#pragma once

#include <mutex>

#include "media/camera/camera.h"

namespace headroom::flow {

class Controls {
 public:
  using Log = std::function<void(const std::string& node, const std::string& message)>;
  using Values = std::vector<std::pair<std::string, std::string>>;

  explicit Controls(Log log) : log_(std::move(log)) {}

  // Sets `values`, and then what the user has changed since, which a camera forgets when unplugged.
  void attach(const std::string& node, const std::shared_ptr<const Camera>& camera,
              const Values& values);

  std::vector<CameraControl> list() const;
  void set(const std::string& name, const std::string& value);

 private:
  struct Entry {
    // A handle that is kept would make the camera come back under another name.
    std::weak_ptr<const Camera> camera;
    Values changes;
  };

  Log log_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> cameras_;
};

}  // namespace headroom::flow
