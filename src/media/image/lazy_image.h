// A LazyImage is a picture that threads share. Its pixels may be made only when they are first
// read, so a frame that only a GPU looks at costs the CPU nothing.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "media/image/raw_pixels.h"

namespace headroom {

class LazyImage {
 public:
  struct Yuv {
    FrameVector<uint8_t> bytes;
    PixelLayout layout;

    std::string_view view() const {
      return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    }
  };

  struct OnGpu {
    std::shared_ptr<std::byte* const> pixels;
    int gpu = 0;
  };

  LazyImage() = default;
  explicit LazyImage(Image image);
  LazyImage(Size size, int channels, std::function<Image()> make);
  // This picture was made on a GPU, in colour.
  LazyImage(Size size, OnGpu on_gpu, std::function<Image()> download);
  // This picture is in colour. YUV is kept as it is, and any other format is converted at once.
  LazyImage(std::string_view bytes, const PixelLayout& layout);

  explicit operator bool() const { return state_ != nullptr; }
  auto operator<=>(const LazyImage&) const = default;

  // These four never make the pixels.
  Size size() const { return state_->size; }
  int channels() const { return state_->channels; }
  const Yuv* yuv() const { return state_->yuv.bytes.empty() ? nullptr : &state_->yuv; }
  const OnGpu& on_gpu() const { return state_->on_gpu; }

  // Returns the same picture in memory of its own.
  LazyImage copy() const;

  const Image& operator*() const;
  const Image* operator->() const { return &**this; }

 private:
  struct State {
    Size size;
    int channels = 0;
    Yuv yuv;
    OnGpu on_gpu;
    std::mutex mutex;
    // This is empty once `image` is made.
    std::function<Image()> make;
    Image image;
  };

  std::shared_ptr<State> state_;
};

}  // namespace headroom
