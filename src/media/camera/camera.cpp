#include "media/camera/camera.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace headroom {
namespace {

template <size_t size>
std::string driver_text(const uint8_t (&bytes)[size]) {
  const auto* text = reinterpret_cast<const char*>(bytes);
  return {text, strnlen(text, size)};
}

// "white_balance_automatic" for "White Balance, Automatic".
std::string control_key(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  return join(words(lower(text)), "_");
}

std::string format_name(uint32_t code) {
  for (const auto& [name, known] : camera_formats()) {
    if (known == code) return name;
  }
  return lower(trim({reinterpret_cast<const char*>(&code), sizeof code}));
}

int64_t control_value(const CameraControl& control, const std::string& text) {
  Texts entries;
  Count value = parse_integer(text);
  if (control.is_boolean && lower(text) == "true") value = 1;
  if (control.is_boolean && lower(text) == "false") value = 0;
  for (const auto& [index, choice] : control.choices) {
    if (!value && control_key(choice) == control_key(text)) value = index;
    entries.push_back(fmt::format("{} ({})", index, choice));
  }
  if (!entries.empty() && (!value || !control.choices.contains(*value)))
    throw InputError("{} cannot be '{}'; it is one of {}", control.name, text, join(entries));
  // A driver would take the nearest value, and not say so.
  if (!value || value < control.min || value > control.max ||
      (*value - control.min) % control.step != 0) {
    throw InputError("{} cannot be '{}'; it goes from {} to {} in steps of {}", control.name, text,
                     control.min, control.max, control.step);
  }
  return *value;
}

}  // namespace

const std::vector<std::pair<std::string, uint32_t>>& camera_formats() {
  static const std::vector<std::pair<std::string, uint32_t>> formats = {
      {"yuyv", V4L2_PIX_FMT_YUYV},
      {"uyvy", V4L2_PIX_FMT_UYVY},
      {"nv12", V4L2_PIX_FMT_NV12},
      {"mjpeg", V4L2_PIX_FMT_MJPEG},
      {"grey", V4L2_PIX_FMT_GREY}};
  return formats;
}

std::vector<fs::path> camera_devices() {
  std::vector<fs::path> devices = entries_of("/dev");
  std::erase_if(
      devices, [](const fs::path& path) { return !path.filename().string().starts_with("video"); });
  return devices;
}

std::string to_string(const CameraMode& mode) {
  return fmt::format("{} {}{}x{}{}{:.4g}", mode.format, mode.is_largest ? "up to " : "",
                     mode.size.width, mode.size.height, mode.rates_hz.empty() ? "" : " at ",
                     fmt::join(mode.rates_hz, ", "));
}

Camera::Camera(fs::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) {
  if (!file_) {
    const int cause = errno;
    throw MachineError("cannot open the camera {}: {}{}", path_.string(),
                       std::generic_category().message(cause),
                       cause == EACCES ? "; join the group video" : "");
  }
  v4l2_capability about{};
  if (try_ioctl(VIDIOC_QUERYCAP, &about) == ENOTTY)
    throw InputError("{} is not a V4L2 camera", path_.string());
  name_ = driver_text(about.card);
  const uint32_t can =
      (about.capabilities & V4L2_CAP_DEVICE_CAPS) != 0 ? about.device_caps : about.capabilities;
  if ((can & V4L2_CAP_VIDEO_CAPTURE) != 0 && (can & V4L2_CAP_STREAMING) != 0) return;
  throw MachineError("{} does not stream pictures{}", path_.string(),
                     (can & V4L2_CAP_VIDEO_CAPTURE_MPLANE) != 0
                         ? " in one plane; use a GStreamerSource"
                         : "; `headroom cameras` shows those that do");
}

int Camera::try_ioctl(unsigned long request, void* argument) const {
  while (ioctl(file_.get(), request, argument) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

void Camera::ioctl_or_throw(unsigned long request, void* argument, std::string_view verb) const {
  if (const int cause = try_ioctl(request, argument)) {
    throw MachineError("cannot {} the camera {}: {}", verb, path_.string(),
                       cause == EBUSY    ? "another program is using it"
                       : cause == ENODEV ? "it is unplugged"
                                         : std::generic_category().message(cause));
  }
}

std::vector<double> Camera::rates_of(uint32_t format, Size size) const {
  std::vector<double> rates;
  v4l2_frmivalenum entry{.pixel_format = format,
                         .width = static_cast<uint32_t>(size.width),
                         .height = static_cast<uint32_t>(size.height)};
  for (; try_ioctl(VIDIOC_ENUM_FRAMEINTERVALS, &entry) == 0; ++entry.index) {
    const v4l2_fract interval =
        entry.type == V4L2_FRMIVAL_TYPE_DISCRETE ? entry.discrete : entry.stepwise.min;
    if (interval.numerator > 0)
      rates.push_back(static_cast<double>(interval.denominator) / interval.numerator);
  }
  return rates;
}

Size Camera::size() const {
  v4l2_format present{.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
  ioctl_or_throw(VIDIOC_G_FMT, &present, "read the format of");
  return {static_cast<int>(present.fmt.pix.width), static_cast<int>(present.fmt.pix.height)};
}

std::vector<CameraMode> Camera::modes() const {
  std::vector<CameraMode> modes;
  v4l2_fmtdesc format{.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
  for (; try_ioctl(VIDIOC_ENUM_FMT, &format) == 0; ++format.index) {
    v4l2_frmsizeenum entry{.pixel_format = format.pixelformat};
    for (; try_ioctl(VIDIOC_ENUM_FRAMESIZES, &entry) == 0; ++entry.index) {
      const bool is_range = entry.type != V4L2_FRMSIZE_TYPE_DISCRETE;
      const Size size{
          static_cast<int>(is_range ? entry.stepwise.max_width : entry.discrete.width),
          static_cast<int>(is_range ? entry.stepwise.max_height : entry.discrete.height)};
      modes.push_back(
          {format_name(format.pixelformat), size, is_range, rates_of(format.pixelformat, size)});
    }
  }
  return modes;
}

// A menu may have gaps.
std::map<int64_t, std::string> Camera::choices_of(const CameraControl& control,
                                                  bool are_numbers) const {
  std::map<int64_t, std::string> choices;
  for (int64_t index = control.min; index <= control.max; ++index) {
    v4l2_querymenu entry{.id = control.id, .index = static_cast<uint32_t>(index)};
    if (try_ioctl(VIDIOC_QUERYMENU, &entry) == 0)
      choices[index] = are_numbers ? std::to_string(entry.value) : driver_text(entry.name);
  }
  return choices;
}

std::vector<CameraControl> Camera::controls() const {
  std::vector<CameraControl> controls;
  v4l2_queryctrl entry{.id = V4L2_CTRL_FLAG_NEXT_CTRL};
  for (; try_ioctl(VIDIOC_QUERYCTRL, &entry) == 0; entry.id |= V4L2_CTRL_FLAG_NEXT_CTRL) {
    const bool is_menu =
        entry.type == V4L2_CTRL_TYPE_MENU || entry.type == V4L2_CTRL_TYPE_INTEGER_MENU;
    const bool is_boolean = entry.type == V4L2_CTRL_TYPE_BOOLEAN;
    v4l2_control now{.id = entry.id};
    if ((!is_menu && !is_boolean && entry.type != V4L2_CTRL_TYPE_INTEGER) ||
        (entry.flags & V4L2_CTRL_FLAG_DISABLED) != 0 || try_ioctl(VIDIOC_G_CTRL, &now) != 0)
      continue;
    constexpr uint32_t fixed =
        V4L2_CTRL_FLAG_READ_ONLY | V4L2_CTRL_FLAG_INACTIVE | V4L2_CTRL_FLAG_GRABBED;
    CameraControl control{.name = control_key(driver_text(entry.name)),
                          .id = entry.id,
                          .is_boolean = is_boolean,
                          .is_writable = (entry.flags & fixed) == 0,
                          .value = now.value,
                          .min = entry.minimum,
                          .max = entry.maximum,
                          .step = std::max(1, entry.step)};
    if (is_menu) control.choices = choices_of(control, entry.type != V4L2_CTRL_TYPE_MENU);
    controls.push_back(std::move(control));
  }
  return controls;
}

void Camera::set_control(const std::string& name, const std::string& value) const {
  const std::vector<CameraControl> all = controls();
  const auto* control = find_in(all, control_key(name), &CameraControl::name);
  if (control == nullptr) {
    const Texts names = collect(all, &CameraControl::name);
    throw InputError("the camera has no control '{}'; it has {}", name,
                     names.empty() ? "none" : join(names));
  }
  if (!control->is_writable)
    throw InputError("{} is read-only, or an automatic mode holds it", control->name);
  v4l2_control change{control->id, static_cast<int32_t>(control_value(*control, value))};
  ioctl_or_throw(VIDIOC_S_CTRL, &change, fmt::format("set {} of", control->name));
}

}  // namespace headroom
