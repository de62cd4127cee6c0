#include "media/camera/capture.h"

#include <linux/videodev2.h>
#include <poll.h>
#include <sys/mman.h>

#include <cerrno>
#include <cmath>

#include "base/clock.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr double usual_rate_hz = 30;
constexpr uint32_t wanted_buffers = 4;

// 29.97 is as good as 30.
bool is_near(double rate_hz, double wanted_hz) { return std::abs(rate_hz / wanted_hz - 1) < 0.01; }

v4l2_buffer buffer_at(uint32_t index) {
  return {.index = index, .type = V4L2_BUF_TYPE_VIDEO_CAPTURE, .memory = V4L2_MEMORY_MMAP};
}

PixelLayout layout_of(const v4l2_pix_format& given) {
  const uint32_t matrix = given.ycbcr_enc != V4L2_YCBCR_ENC_DEFAULT
                              ? given.ycbcr_enc
                              : uint32_t{V4L2_MAP_YCBCR_ENC_DEFAULT(given.colorspace)};
  return {.format = given.pixelformat == V4L2_PIX_FMT_YUYV   ? PixelFormat::yuyv
                    : given.pixelformat == V4L2_PIX_FMT_UYVY ? PixelFormat::uyvy
                    : given.pixelformat == V4L2_PIX_FMT_NV12 ? PixelFormat::nv12
                                                             : PixelFormat::grey,
          .size = {static_cast<int>(given.width), static_cast<int>(given.height)},
          .stride = given.bytesperline,
          .red_in_luma = matrix == V4L2_YCBCR_ENC_709 ? 0.2126 : 0.299,
          .blue_in_luma = matrix == V4L2_YCBCR_ENC_709 ? 0.0722 : 0.114,
          .is_full_range = given.quantization == V4L2_QUANTIZATION_FULL_RANGE ||
                           (given.quantization == V4L2_QUANTIZATION_DEFAULT &&
                            given.colorspace == V4L2_COLORSPACE_JPEG)};
}

// Some drivers claim this clock and use another, such as the one of Jetson's camera processor.
int64_t capture_time(const v4l2_buffer& buffer, int64_t dequeued_ns) {
  const int64_t stamp_ns =
      buffer.timestamp.tv_sec * 1'000'000'000 + buffer.timestamp.tv_usec * 1000;
  const bool is_ours =
      (buffer.flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) == V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC &&
      stamp_ns <= dequeued_ns && dequeued_ns - stamp_ns < to_ns(2);
  return is_ours ? stamp_ns : dequeued_ns;
}

}  // namespace

Capture::Capture(std::shared_ptr<const Camera> camera, const CaptureRequest& request)
    : camera_(std::move(camera)) {
  choose_mode(request);
  start();
}

Capture::~Capture() {
  int type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
  camera_->try_ioctl(VIDIOC_STREAMOFF, &type);
}

// A driver answers with the nearest that it has.
bool Capture::try_mode(const std::pair<std::string, uint32_t>& format, Size size, double rate_hz) {
  v4l2_format asked{.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
  asked.fmt.pix = {.width = static_cast<uint32_t>(size.width),
                   .height = static_cast<uint32_t>(size.height),
                   .pixelformat = format.second,
                   .field = V4L2_FIELD_NONE};
  if (camera_->try_ioctl(VIDIOC_TRY_FMT, &asked) == EINVAL) return false;
  camera_->ioctl_or_throw(VIDIOC_S_FMT, &asked, "set the format of");
  layout_ = layout_of(asked.fmt.pix);
  if (asked.fmt.pix.pixelformat != format.second || layout_.size != size) return false;

  mode_ = {format.first, size};
  v4l2_streamparm timing{.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
  v4l2_fract& interval = timing.parm.capture.timeperframe;
  interval = {1000, static_cast<uint32_t>(std::lround(rate_hz * 1000))};
  if (camera_->try_ioctl(VIDIOC_S_PARM, &timing) == 0 && interval.numerator > 0)
    mode_.rates_hz = {static_cast<double>(interval.denominator) / interval.numerator};
  return true;
}

void Capture::choose_mode(const CaptureRequest& request) {
  const Size size = request.size.value_or(camera_->size());
  const double wanted_hz = request.rate_hz.value_or(usual_rate_hz);

  const std::pair<std::string, uint32_t>* fastest = nullptr;
  double fastest_hz = -1;
  for (const auto& format : camera_formats()) {
    if (request.format.value_or(format.first) != format.first || !try_mode(format, size, wanted_hz))
      continue;
    const double rate_hz = mode_.rates_hz.empty() ? 0 : mode_.rates_hz[0];
    if (is_near(rate_hz, wanted_hz)) return;
    if (rate_hz > fastest_hz) std::tie(fastest, fastest_hz) = std::pair(&format, rate_hz);
  }
  if (fastest != nullptr && !request.rate_hz && try_mode(*fastest, size, wanted_hz)) return;

  Texts offered;
  for (const CameraMode& mode : camera_->modes()) offered.push_back(to_string(mode));
  CameraMode wanted{request.format.value_or("YUV or MJPEG"), size};
  if (request.rate_hz) wanted.rates_hz = {*request.rate_hz};
  throw InputError("the camera {} has no mode {}; it has {}. A raw sensor needs a GStreamerSource",
                   camera_->path().string(), to_string(wanted), join(offered, "; "));
}

void Capture::start() {
  v4l2_requestbuffers granted{wanted_buffers, V4L2_BUF_TYPE_VIDEO_CAPTURE, V4L2_MEMORY_MMAP};
  camera_->ioctl_or_throw(VIDIOC_REQBUFS, &granted, "get buffers from");
  for (uint32_t index = 0; index < granted.count; ++index) {
    v4l2_buffer buffer = buffer_at(index);
    camera_->ioctl_or_throw(VIDIOC_QUERYBUF, &buffer, "get buffers from");
    const size_t length = buffer.length;
    void* memory = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, camera_->descriptor(),
                        buffer.m.offset);
    if (memory == MAP_FAILED) throw file_error("map", camera_->path(), errno);
    buffers_.push_back({{memory, [length](void* address) { munmap(address, length); }}, length});
    camera_->ioctl_or_throw(VIDIOC_QBUF, &buffer, "start");
  }
  int type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
  camera_->ioctl_or_throw(VIDIOC_STREAMON, &type, "start");
}

bool Capture::dequeue(v4l2_buffer& buffer) const {
  v4l2_buffer next = buffer_at(0);
  const int cause = camera_->try_ioctl(VIDIOC_DQBUF, &next);
  if (cause == EAGAIN) return false;
  if (cause != 0) camera_->ioctl_or_throw(VIDIOC_DQBUF, &next, "read");
  buffer = next;
  return true;
}

LazyImage Capture::convert(const v4l2_buffer& buffer) const {
  if ((buffer.flags & V4L2_BUF_FLAG_ERROR) != 0) throw InputError("the driver marks it as damaged");
  const Mapped& mapped = buffers_.at(buffer.index);
  const std::string_view bytes(static_cast<const char*>(mapped.memory.get()),
                               std::min<size_t>(buffer.bytesused, mapped.length));
  return mode_.format == "mjpeg" ? LazyImage(with_channels(decode_image(bytes), 3))
                                 : LazyImage(bytes, layout_);
}

std::optional<CapturedFrame> Capture::take(double timeout_s) {
  pollfd device{camera_->descriptor(), POLLIN, 0};
  if (poll(&device, 1, static_cast<int>(timeout_s * 1e3)) <= 0) return {};
  v4l2_buffer newest{};
  if (!dequeue(newest)) {
    if ((device.revents & POLLIN) != 0) return {};
    throw MachineError("the camera {} stopped streaming", camera_->path().string());
  }
  CapturedFrame shot;
  for (v4l2_buffer newer{}; shot.missed < std::ssize(buffers_) && dequeue(newer); newest = newer) {
    camera_->ioctl_or_throw(VIDIOC_QBUF, &newest, "read");
    ++shot.missed;
  }
  if (last_sequence_ && newest.sequence > *last_sequence_)
    shot.missed = std::max<int64_t>(shot.missed, newest.sequence - *last_sequence_ - 1);
  last_sequence_ = newest.sequence;

  const int64_t dequeued_ns = now_ns();
  shot.captured_ns = capture_time(newest, dequeued_ns);
  try {
    shot.image = convert(newest);
  } catch (const InputError& error) {
    shot.damage = error.what();
  }
  shot.conversion_ns = now_ns() - dequeued_ns;
  camera_->ioctl_or_throw(VIDIOC_QBUF, &newest, "read");
  return shot;
}

}  // namespace headroom
