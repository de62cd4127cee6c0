#include "media/image/lazy_image.h"

#include <cstring>

namespace headroom {

LazyImage::LazyImage(Image image) : LazyImage({image.width, image.height}, image.channels, {}) {
  state_->image = std::move(image);
}

LazyImage::LazyImage(Size size, int channels, std::function<Image()> make)
    : state_(std::make_shared<State>()) {
  state_->size = size;
  state_->channels = channels;
  state_->make = std::move(make);
}

LazyImage::LazyImage(Size size, OnGpu on_gpu, std::function<Image()> download)
    : LazyImage(size, 3, std::move(download)) {
  state_->on_gpu = std::move(on_gpu);
}

LazyImage::LazyImage(std::string_view bytes, const PixelLayout& layout)
    : LazyImage(layout.size, 3, {}) {
  if (!layout.is_yuv()) {
    state_->image = to_colour(bytes, layout);
    return;
  }
  Yuv& own = state_->yuv;
  own.layout = layout;
  own.bytes.resize(used_bytes(bytes.size(), layout));
  std::memcpy(own.bytes.data(), bytes.data(), own.bytes.size());
  state_->make = [&own] { return to_colour(own.view(), own.layout); };
}

LazyImage LazyImage::copy() const {
  return yuv() != nullptr ? LazyImage(yuv()->view(), yuv()->layout) : LazyImage(**this);
}

const Image& LazyImage::operator*() const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->make) {
    state_->image = state_->make();
    state_->make = nullptr;
  }
  return state_->image;
}

}  // namespace headroom
