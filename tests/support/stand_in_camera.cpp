// Preloaded, it answers the system calls on one path as a V4L2 webcam's driver would, following the
// kernel's userspace API guide. It refuses what a driver refuses.
//
// STAND_IN_CAMERA names a folder. Its file `video0` is the device, which is unplugged when that is
// removed. Each frame holds the bytes of the file named as its format, such as `YUYV`, and a row of
// those has 16 bytes of padding. While a file `busy` or `damaged` is there, so are the camera or
// its frames. Each control that is set is added to the file `controls`.
#include <dlfcn.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdarg>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr uint32_t capture = V4L2_BUF_TYPE_VIDEO_CAPTURE;
constexpr uint32_t buffer_bytes = 1 << 20;

struct Mode {
  uint32_t format;
  uint32_t width;
  uint32_t height;
  std::vector<uint32_t> rates;
};

// As over USB 2, the large size is fast only when it is compressed.
const std::vector<Mode>& modes() {
  static const std::vector<Mode> all = {{V4L2_PIX_FMT_YUYV, 128, 64, {30, 15}},
                                        {V4L2_PIX_FMT_YUYV, 256, 128, {10}},
                                        {V4L2_PIX_FMT_NV12, 128, 64, {30}},
                                        {V4L2_PIX_FMT_MJPEG, 128, 64, {30}},
                                        {V4L2_PIX_FMT_MJPEG, 256, 128, {30}}};
  return all;
}

fs::path file(const std::string& name) { return fs::path(std::getenv("STAND_IN_CAMERA")) / name; }

template <size_t size>
void set_text(uint8_t (&target)[size], const std::string& text) {
  std::memset(target, 0, size);
  std::memcpy(target, text.data(), text.size());
}

std::string fourcc(uint32_t format) { return {reinterpret_cast<const char*>(&format), 4}; }

struct Control {
  std::string name;
  uint32_t type;
  int32_t min, max, step, value;
};

class Driver {
 public:
  std::mutex mutex;

  int answer(unsigned long request, void* argument) {
    switch (static_cast<uint32_t>(request)) {
      case VIDIOC_QUERYCAP: return describe(*static_cast<v4l2_capability*>(argument));
      case VIDIOC_ENUM_FMT: return list(*static_cast<v4l2_fmtdesc*>(argument));
      case VIDIOC_ENUM_FRAMESIZES: return list(*static_cast<v4l2_frmsizeenum*>(argument));
      case VIDIOC_ENUM_FRAMEINTERVALS: return list(*static_cast<v4l2_frmivalenum*>(argument));
      case VIDIOC_G_FMT: return tell(*mode_, *static_cast<v4l2_format*>(argument));
      case VIDIOC_TRY_FMT: return choose(*static_cast<v4l2_format*>(argument), false);
      case VIDIOC_S_FMT: return choose(*static_cast<v4l2_format*>(argument), true);
      case VIDIOC_S_PARM: return set_rate(*static_cast<v4l2_streamparm*>(argument));
      case VIDIOC_REQBUFS: return allocate(*static_cast<v4l2_requestbuffers*>(argument));
      case VIDIOC_QUERYBUF: return locate(*static_cast<v4l2_buffer*>(argument));
      case VIDIOC_QBUF: return enqueue(*static_cast<v4l2_buffer*>(argument));
      case VIDIOC_DQBUF: return dequeue(*static_cast<v4l2_buffer*>(argument));
      case VIDIOC_STREAMON: return stream(true);
      case VIDIOC_STREAMOFF: return stream(false);
      case VIDIOC_QUERYCTRL: return list(*static_cast<v4l2_queryctrl*>(argument));
      case VIDIOC_QUERYMENU: return list(*static_cast<v4l2_querymenu*>(argument));
      case VIDIOC_G_CTRL: return use(*static_cast<v4l2_control*>(argument), false);
      case VIDIOC_S_CTRL: return use(*static_cast<v4l2_control*>(argument), true);
      default: return ENOTTY;
    }
  }

  void* map(size_t length, int flags, off_t offset) {
    const auto index = static_cast<size_t>(offset / buffer_bytes);
    if ((flags & MAP_SHARED) == 0 || length != buffer_bytes || offset % buffer_bytes != 0 ||
        index >= buffers_.size())
      return MAP_FAILED;
    return buffers_[index] =
               mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  }

  short events() {
    if (!is_streaming_) return POLLERR;
    expose();
    return filled_.empty() ? 0 : POLLIN;
  }

 private:
  static int describe(v4l2_capability& about) {
    about = {};
    set_text(about.card, "Stand-in Webcam");
    about.device_caps = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
    about.capabilities = about.device_caps | V4L2_CAP_META_CAPTURE | V4L2_CAP_DEVICE_CAPS;
    return 0;
  }

  static int list(v4l2_fmtdesc& entry) {
    constexpr std::array formats = {V4L2_PIX_FMT_YUYV, V4L2_PIX_FMT_NV12, V4L2_PIX_FMT_MJPEG};
    if (entry.type != capture || entry.index >= formats.size()) return EINVAL;
    entry.pixelformat = formats.at(entry.index);
    return 0;
  }

  static int list(v4l2_frmsizeenum& entry) {
    uint32_t index = 0;
    for (const Mode& mode : modes()) {
      if (mode.format != entry.pixel_format || index++ != entry.index) continue;
      entry.type = V4L2_FRMSIZE_TYPE_DISCRETE;
      entry.discrete = {mode.width, mode.height};
      return 0;
    }
    return EINVAL;
  }

  static int list(v4l2_frmivalenum& entry) {
    const Mode& mode = nearest(entry.pixel_format, entry.width);
    if (mode.width != entry.width || entry.index >= mode.rates.size()) return EINVAL;
    entry.type = V4L2_FRMIVAL_TYPE_DISCRETE;
    entry.discrete = {1, mode.rates[entry.index]};
    return 0;
  }

  // A driver does not refuse a format or a size: it answers with another.
  static const Mode& nearest(uint32_t format, uint32_t width) {
    return *std::ranges::min_element(modes(), {}, [&](const Mode& mode) {
      return std::pair(mode.format != format, std::abs(int64_t{mode.width} - width));
    });
  }

  static int tell(const Mode& mode, v4l2_format& format) {
    if (format.type != capture) return EINVAL;
    const uint32_t row = (mode.format == V4L2_PIX_FMT_YUYV ? 2 * mode.width : mode.width) + 16;
    format.fmt.pix = {mode.width,
                      mode.height,
                      mode.format,
                      V4L2_FIELD_NONE,
                      mode.format == V4L2_PIX_FMT_MJPEG ? 0 : row,
                      buffer_bytes,
                      V4L2_COLORSPACE_SRGB};
    return 0;
  }

  int choose(v4l2_format& format, bool sets) {
    if (sets && (!buffers_.empty() || fs::exists(file("busy")))) return EBUSY;
    const Mode& mode = nearest(format.fmt.pix.pixelformat, format.fmt.pix.width);
    if (sets) std::tie(mode_, rate_) = std::pair(&mode, mode.rates[0]);
    return tell(mode, format);
  }

  int set_rate(v4l2_streamparm& timing) {
    v4l2_fract& interval = timing.parm.capture.timeperframe;
    if (timing.type != capture) return EINVAL;
    const double wanted = static_cast<double>(interval.denominator) / interval.numerator;
    rate_ =
        std::ranges::min(mode_->rates, {}, [&](double rate) { return std::abs(rate - wanted); });
    interval = {1, rate_};
    return 0;
  }

  // It grants fewer than are asked for.
  int allocate(v4l2_requestbuffers& request) {
    if (request.type != capture || request.memory != V4L2_MEMORY_MMAP) return EINVAL;
    if (is_streaming_) return EBUSY;
    buffers_.assign(request.count = std::min(request.count, 3U), nullptr);
    return 0;
  }

  int locate(v4l2_buffer& buffer) const {
    if (buffer.type != capture || buffer.index >= buffers_.size()) return EINVAL;
    buffer.memory = V4L2_MEMORY_MMAP;
    buffer.length = buffer_bytes;
    buffer.m.offset = buffer.index * buffer_bytes;
    return 0;
  }

  int enqueue(v4l2_buffer& buffer) {
    if (buffer.memory != V4L2_MEMORY_MMAP || locate(buffer) != 0 ||
        std::ranges::count(empty_, buffer.index) > 0 ||
        std::ranges::count(filled_, buffer.index, &v4l2_buffer::index) > 0)
      return EINVAL;
    expose();
    // Whoever reads it after this gets rubbish.
    if (void* memory = buffers_[buffer.index]) std::memset(memory, 0x55, buffer_bytes);
    empty_.push_back(buffer.index);
    return 0;
  }

  int dequeue(v4l2_buffer& buffer) {
    if (buffer.type != capture || buffer.memory != V4L2_MEMORY_MMAP || !is_streaming_)
      return EINVAL;
    expose();
    if (filled_.empty()) return EAGAIN;
    buffer = filled_.front();
    filled_.pop_front();
    return 0;
  }

  int stream(bool on) {
    if (on && buffers_.empty()) return EINVAL;
    is_streaming_ = on;
    due_ = Clock::now();
    return 0;
  }

  // The sensor goes on whether or not there is a buffer for its frame.
  void expose() {
    for (; is_streaming_ && due_ <= Clock::now(); due_ += 1'000'000us / rate_, ++sequence_) {
      if (empty_.empty()) continue;
      v4l2_buffer buffer{.index = empty_.front(), .type = capture};
      empty_.pop_front();
      locate(buffer);
      std::ifstream bytes(file(fourcc(mode_->format)), std::ios::binary);
      bytes.read(static_cast<char*>(buffers_[buffer.index]), buffer_bytes);
      buffer.bytesused = bytes.gcount();
      buffer.flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
      if (fs::exists(file("damaged"))) buffer.flags |= V4L2_BUF_FLAG_ERROR;
      // It was exposed a while before it is handed over.
      const int64_t stamp_us = (due_.time_since_epoch() - 20ms) / 1us;
      buffer.timestamp = {stamp_us / 1'000'000, stamp_us % 1'000'000};
      buffer.sequence = sequence_;
      filled_.push_back(buffer);
    }
  }

  bool is_inactive(uint32_t id) const {
    return id == V4L2_CID_EXPOSURE_ABSOLUTE &&
           controls_.at(V4L2_CID_EXPOSURE_AUTO).value != V4L2_EXPOSURE_MANUAL;
  }

  int list(v4l2_queryctrl& entry) const {
    const uint32_t id = entry.id & ~V4L2_CTRL_FLAG_NEXT_CTRL;
    const auto found = id != entry.id ? controls_.upper_bound(id) : controls_.find(id);
    if (found == controls_.end()) return EINVAL;
    const Control& control = found->second;
    entry = {found->first, control.type, {}, control.min, control.max, control.step};
    set_text(entry.name, control.name);
    if (is_inactive(entry.id)) entry.flags = V4L2_CTRL_FLAG_INACTIVE;
    return 0;
  }

  static int list(v4l2_querymenu& entry) {
    if (entry.id != V4L2_CID_EXPOSURE_AUTO || (entry.index != 1 && entry.index != 3)) return EINVAL;
    std::snprintf(reinterpret_cast<char*>(entry.name), sizeof entry.name, "%s Mode",
                  entry.index == 1 ? "Manual" : "Aperture Priority");
    return 0;
  }

  int use(v4l2_control& given, bool sets) {
    if (!controls_.contains(given.id)) return EINVAL;
    Control& control = controls_.at(given.id);
    if (control.type == V4L2_CTRL_TYPE_CTRL_CLASS || (sets && is_inactive(given.id))) return EACCES;
    if (sets) {
      control.value = std::clamp(given.value, control.min, control.max);
      std::ofstream(file("controls"), std::ios::app)
          << control.name << '=' << control.value << '\n';
    }
    given.value = control.value;
    return 0;
  }

  const Mode* mode_ = modes().data();
  uint32_t rate_ = 30;
  std::vector<void*> buffers_;
  std::deque<uint32_t> empty_;
  std::deque<v4l2_buffer> filled_;
  bool is_streaming_ = false;
  Clock::time_point due_;
  uint32_t sequence_ = 0;
  std::map<uint32_t, Control> controls_ = {
      {V4L2_CID_USER_CLASS, {"User Controls", V4L2_CTRL_TYPE_CTRL_CLASS, 0, 0, 0, 0}},
      {V4L2_CID_BRIGHTNESS, {"Brightness", V4L2_CTRL_TYPE_INTEGER, -64, 64, 2, 0}},
      {V4L2_CID_AUTO_WHITE_BALANCE,
       {"White Balance, Automatic", V4L2_CTRL_TYPE_BOOLEAN, 0, 1, 1, 1}},
      {V4L2_CID_EXPOSURE_AUTO, {"Auto Exposure", V4L2_CTRL_TYPE_MENU, 0, 3, 1, 3}},
      {V4L2_CID_EXPOSURE_ABSOLUTE,
       {"Exposure Time, Absolute", V4L2_CTRL_TYPE_INTEGER, 3, 2047, 1, 250}}};
};

// The device's file holds a number that tells one plugging from the next, even once it is removed.
struct Device {
  Driver* driver = nullptr;
  bool is_unplugged = false;

  explicit Device(int descriptor) {
    static std::mutex mutex;
    static auto& drivers = *new std::map<std::string, Driver>;
    struct stat about{};
    if (descriptor < 0 || fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode)) return;
    std::string text(32, '\0');
    if (pread(descriptor, text.data(), text.size(), 0) < 0 || !text.starts_with("stand-in camera"))
      return;
    const std::scoped_lock lock(mutex);
    driver = &drivers[text];
    is_unplugged = about.st_nlink == 0;
  }
};

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const Device device(descriptor);
  if (device.driver == nullptr)
    return real<decltype(ioctl)>("ioctl")(descriptor, request, argument);
  const std::scoped_lock lock(device.driver->mutex);
  const int cause = device.is_unplugged ? ENODEV : device.driver->answer(request, argument);
  errno = cause;
  return cause != 0 ? -1 : 0;
}

extern "C" void* mmap(void* address, size_t length, int protection, int flags, int descriptor,
                      off_t offset) noexcept {
  Driver* driver = descriptor >= 0 ? Device(descriptor).driver : nullptr;
  if (driver == nullptr)
    return real<decltype(mmap)>("mmap")(address, length, protection, flags, descriptor, offset);
  const std::scoped_lock lock(driver->mutex);
  errno = EINVAL;
  return driver->map(length, flags, offset);
}

extern "C" int poll(pollfd* files, nfds_t count, int timeout_ms) {
  if (count != 1 || Device(files->fd).driver == nullptr)
    return real<decltype(poll)>("poll")(files, count, timeout_ms);
  for (const auto end = Clock::now() + timeout_ms * 1ms;; std::this_thread::sleep_for(1ms)) {
    const Device device(files->fd);
    const std::scoped_lock lock(device.driver->mutex);
    files->revents =
        device.is_unplugged ? static_cast<short>(POLLERR | POLLHUP) : device.driver->events();
    if (files->revents != 0 || Clock::now() >= end) return files->revents != 0 ? 1 : 0;
  }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
