#include "runtime/frame_uploader.h"

#include "runtime/device_scope.h"

namespace headroom {
namespace {

Image download_picture(const GpuQueue::Buffer& pixels, Size size, Device device) {
  const DeviceScope scope(device);
  const Stream stream(device);
  Image image(size.width, size.height, 3);
  call_plugin(stream.native()->copy, stream.native()->handle, image.pixels.data(), *pixels,
              image.pixels.size());
  stream.synchronize();
  return image;
}

}  // namespace

SharedImage FrameUploader::upload(LazyImage image) {
  clock_.restart();
  auto on_gpu = gpu_.upload(image);
  if (on_gpu != image.on_gpu().pixels) gpu_.wait();
  return {std::move(image), std::move(on_gpu), stream_.device().index};
}

LazyImage FrameUploader::pinned(const LazyImage& image) {
  // An upload from other memory sets some aside for the next picture of that size.
  upload(image);
  return image.copy();
}

LazyImage FrameUploader::take(const HeadroomNv12& picture) {
  clock_.restart();
  const Size size{picture.width, picture.height};
  const GpuQueue::Buffer pixels =
      gpu_.convert_yuv(picture.luma, picture.chroma,
                       {PixelFormat::nv12, size, static_cast<size_t>(picture.stride),
                        picture.red_in_luma, picture.blue_in_luma, picture.is_full_range != 0});
  gpu_.wait();
  const Device device = stream_.device();
  return {size, {pixels, device.index}, std::bind_front(download_picture, pixels, size, device)};
}

LazyImage FrameUploader::take_nvmm(const void* surface, Size size) {
  HeadroomNv12 picture{.width = size.width, .height = size.height};
  auto* planes = gpu_.scratch<std::byte>(size_t{3} * size.width * size.height / 2);
  call_plugin(cuda_queue_api().copy_nvmm, stream_.native(), surface, planes, &picture);
  return take(picture);
}

}  // namespace headroom
