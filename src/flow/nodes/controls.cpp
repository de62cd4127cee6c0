#include "flow/nodes/controls.h"

namespace headroom::flow {

void Controls::attach(const std::string& node, const std::shared_ptr<const Camera>& camera,
                      const Values& values) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = cameras_[node];
  for (const auto& [name, value] : values) camera->set_control(name, value);
  for (const auto& [name, value] : entry.changes) {
    try {
      camera->set_control(name, value);
    } catch (const Error& error) {
      log_(node, error.what());
    }
  }
  entry.camera = camera;
}

std::vector<CameraControl> Controls::list() const {
  const std::scoped_lock lock(mutex_);
  std::vector<CameraControl> all;
  for (const auto& [node, entry] : cameras_) {
    const auto camera = entry.camera.lock();
    if (!camera) continue;
    for (CameraControl& control : camera->controls()) {
      control.name = node + "." + control.name;
      all.push_back(std::move(control));
    }
  }
  return all;
}

void Controls::set(const std::string& name, const std::string& value) {
  const size_t dot = name.rfind('.');
  const std::string node = name.substr(0, dot);
  const std::string control = name.substr(dot + 1);
  const std::scoped_lock lock(mutex_);
  if (dot == std::string::npos || !cameras_.contains(node))
    throw InputError("'{}' is not a camera's control", name);
  auto& [handle, changes] = cameras_[node];
  const auto camera = handle.lock();
  if (!camera) throw MachineError("{} is not connected", node);
  camera->set_control(control, value);
  std::erase_if(changes, [&](const auto& change) { return change.first == control; });
  changes.emplace_back(control, value);
  log_(node, fmt::format("{} is now {}", control, value));
}

}  // namespace headroom::flow
