#include "base/text.h"
#include "cli/commands.h"
#include "media/camera/camera.h"
#include "report/page.h"

namespace headroom {
namespace {

std::string range_of(const CameraControl& control) {
  Texts choices;
  for (const auto& [value, name] : control.choices)
    choices.push_back(fmt::format("{} {}", value, name));
  std::string range =
      !choices.empty() ? join(choices) : fmt::format("{} to {}", control.min, control.max);
  if (choices.empty() && control.step > 1) range += fmt::format(" in steps of {}", control.step);
  return control.is_writable ? range : range + "; cannot be set now";
}

std::string describe_camera(const Camera& camera) {
  std::string text = one_line(fmt::format("{}: {}", camera.path().string(), camera.name())) + '\n';
  for (const CameraMode& mode : camera.modes()) text += "  " + one_line(to_string(mode)) + '\n';
  Table table{{"Control", "Value", "Takes"}, {}, 3};
  for (const CameraControl& control : camera.controls())
    table.rows.push_back({control.name, std::to_string(control.value), range_of(control)});
  return table.rows.empty() ? text : text + '\n' + render_text(table);
}

}  // namespace

ExitCode cameras_command(const CamerasOptions& options, Console& console) {
  if (!options.device.empty()) {
    const Camera camera(options.device);
    for (const std::string& change : options.controls) {
      const size_t equals = change.find('=');
      if (equals == std::string::npos)
        throw InputError("--set takes CONTROL=VALUE, not '{}'", change);
      camera.set_control(change.substr(0, equals), change.substr(equals + 1));
    }
    console.print(describe_camera(camera));
    return ExitCode::done;
  }
  Texts found;
  for (const fs::path& device : camera_devices()) {
    try {
      found.push_back(describe_camera(Camera(device)));
    } catch (const Error& error) {
      console.note(error.what());
    }
  }
  if (found.empty())
    throw MachineError("there is no V4L2 camera; a CSI camera needs a GStreamerSource");
  console.print(join(found, "\n"));
  return ExitCode::done;
}

}  // namespace headroom
