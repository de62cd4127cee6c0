// This asks a V4L2 camera what it offers, and sets its controls.
#pragma once

#include <map>

#include "media/image/resize.h"
#include "record/values.h"

namespace headroom {

struct CameraMode {
  // This is a name such as "yuyv". Headroom reads those in `camera_formats`.
  std::string format;
  Size size;
  // This is set if smaller sizes can be had too.
  bool is_largest = false;
  std::vector<double> rates_hz = {};
};

struct CameraControl {
  // The name is the one that v4l2-ctl shows.
  std::string name;
  uint32_t id = 0;
  bool is_boolean = false;
  bool is_writable = true;
  int64_t value = 0;
  int64_t min = 0;
  int64_t max = 0;
  int64_t step = 1;
  // A menu has these entries.
  std::map<int64_t, std::string> choices = {};
};

// Returns the formats' names and V4L2 codes. The cheapest to convert come first.
const std::vector<std::pair<std::string, uint32_t>>& camera_formats();
std::vector<fs::path> camera_devices();
// Returns a text such as "yuyv 640x480 at 30, 15".
std::string to_string(const CameraMode& mode);

class Camera {
 public:
  // Refuses a device that cannot stream pictures.
  explicit Camera(fs::path path);

  const fs::path& path() const { return path_; }
  const std::string& name() const { return name_; }
  int descriptor() const { return file_.get(); }

  // Returns the size that the camera is set to.
  Size size() const;
  std::vector<CameraMode> modes() const;
  std::vector<CameraControl> controls() const;
  // `value` is a number, true or false, or a menu's entry.
  void set_control(const std::string& name, const std::string& value) const;

  // Returns 0, or the errno.
  int try_ioctl(unsigned long request, void* argument) const;
  // The message says that it cannot `verb` this camera.
  void ioctl_or_throw(unsigned long request, void* argument, std::string_view verb) const;

 private:
  std::vector<double> rates_of(uint32_t format, Size size) const;
  std::map<int64_t, std::string> choices_of(const CameraControl& control, bool are_numbers) const;

  fs::path path_;
  FileDescriptor file_;
  std::string name_;
};

}  // namespace headroom
