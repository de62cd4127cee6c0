#include "flow/nodes/playback.h"
#include "flow/nodes/types.h"
#include "media/camera/capture.h"

namespace headroom::flow {
namespace {

void read_camera(const NodeSetup& setup, const Emit& emit) {
  const Parameters& parameters = setup.parameters;
  const auto camera = std::make_shared<const Camera>(parameters.get<std::string>("device"));
  Controls::Values values;
  for (const auto& [name, value] : parameters.json().at("controls").items())
    values.emplace_back(name, value);
  setup.context.controls().attach(setup.name, camera, values);

  Capture capture(camera, {parameters.find<std::string>("format"), size_in(parameters),
                           parameters.find<double>("rate")});
  const CameraMode& mode = capture.mode();
  setup.log(fmt::format("{} gives {}", camera->name(), to_string(mode)));
  const auto timeout_s = parameters.get<double>("timeout");
  int64_t missed = 0;
  for (int64_t last_ns = now_ns(); !setup.context.is_stopping();) {
    std::optional<CapturedFrame> shot = capture.take(0.1);
    if (!shot && to_seconds(now_ns() - last_ns) > timeout_s)
      throw MachineError("{} gave no picture for {} s", camera->path().string(), timeout_s);
    if (!shot) continue;
    missed += shot->missed;
    if (shot->damage.empty()) {
      Frame frame{std::move(shot->image)};
      frame.captured_ns = shot->captured_ns;
      frame.is_live = true;
      if (!mode.rates_hz.empty()) frame.rate_hz = mode.rates_hz[0];
      frame.decode_ns = shot->conversion_ns;
      frame.missed = std::exchange(missed, 0);
      if (!emit(std::move(frame))) return;
    } else {
      setup.skip_malformed(shot->damage);
    }
    last_ns = now_ns();
  }
}

}  // namespace

NodeType camera_source() {
  Texts formats;
  for (const auto& [name, code] : camera_formats()) formats.push_back(name);
  NodeType type = connection(
      {"Camera",
       "A V4L2 camera. `headroom cameras` lists its formats and controls.",
       {{"device", ValueType::text,
         "The camera's device file. A name in /dev/v4l/by-id stays the same after unplugging.",
         "/dev/video0"},
        {"format", ValueType::text,
         "The pixel format. By default it is the cheapest to convert among those that are fast "
         "enough.",
         one_of(formats)},
        side_parameter("width", "By default as the camera is set."),
        side_parameter("height", "By default as the camera is set."),
        rate_parameter("Frames a second."),
        {"controls", map_of(ValueType::text),
         "Values for the camera's controls by name, which are set in this order.", Json::object()},
        seconds_parameter("timeout", "Seconds with no frame after which it counts as lost.", 5)}},
      read_camera);
  type.check = size_in;
  type.prepare = [](Parameters& parameters, Progress& /*progress*/) {
    if (!parameters.get<bool>("wait")) Camera{parameters.get<std::string>("device")};
  };
  type.frame_sizes = [](const Parameters& parameters, const auto&) -> std::vector<Size> {
    if (const auto size = size_in(parameters)) return {*size};
    if (!fs::exists(parameters.get<std::string>("device"))) return {};
    return {Camera(parameters.get<std::string>("device")).size()};
  };
  return type;
}

}  // namespace headroom::flow
