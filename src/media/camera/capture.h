// This streams from a camera, through buffers that its driver maps.
#pragma once

#include <memory>
#include <span>

#include "media/camera/camera.h"
#include "media/image/lazy_image.h"

struct v4l2_buffer;

namespace headroom {

// What is left open is the camera's present size, and the cheapest format that is fast enough.
struct CaptureRequest {
  Text format;
  std::optional<Size> size;
  Number rate_hz;
};

struct CapturedFrame {
  // The image is empty if the frame is damaged, which `damage` then describes.
  LazyImage image;
  std::string damage;
  int64_t captured_ns = 0;
  int64_t conversion_ns = 0;
  // This counts the frames since the last one that the driver lost, or that a newer one overtook.
  int64_t missed = 0;
};

class Capture {
 public:
  // Refuses a request that the camera would not meet exactly.
  Capture(std::shared_ptr<const Camera> camera, const CaptureRequest& request);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  const CameraMode& mode() const { return mode_; }
  // Returns the newest picture, or nothing if none comes in time.
  std::optional<CapturedFrame> take(double timeout_s);

 private:
  bool try_mode(const std::pair<std::string, uint32_t>& format, Size size, double rate_hz);
  void choose_mode(const CaptureRequest& request);
  void start();
  bool dequeue(v4l2_buffer& buffer) const;
  LazyImage convert(const v4l2_buffer& buffer) const;

  struct Mapped {
    std::shared_ptr<void> memory;
    size_t length;
  };

  std::shared_ptr<const Camera> camera_;
  CameraMode mode_;
  PixelLayout layout_;
  std::vector<Mapped> buffers_;
  std::optional<uint32_t> last_sequence_;
};

}  // namespace headroom
