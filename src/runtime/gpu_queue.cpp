#include "runtime/gpu_queue.h"

#include <cstring>

#include "base/cuda.h"
#include "base/installation.h"
#include "base/ranges.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "hardware/platform/gpu.h"
#include "hardware/software/nvrtc.h"

namespace headroom {
namespace {

// A kernel starts sooner than a copy engine does, and a copy engine leaves the GPU's cores free.
constexpr size_t most_copied_by_kernel = 256 << 10U;

void place_tensor(const GpuQueue::Buffer& buffer, Device device, Tensor& tensor) {
  tensor.device = device;
  tensor.data = *buffer;
  tensor.strides = contiguous_strides(tensor.shape);
  tensor.owner = std::const_pointer_cast<std::byte*>(buffer);
}

bool suits_kernel(size_t bytes) { return bytes <= most_copied_by_kernel && bytes % 4 == 0; }

}  // namespace

HeadroomGrid grid_for(int64_t count, int64_t rows) {
  constexpr int64_t threads = 128;
  constexpr int64_t most_blocks = 4096;
  const int64_t most_columns = std::max<int64_t>(most_blocks / std::max<int64_t>(rows, 1), 8);
  return {static_cast<unsigned>(std::min((count + threads - 1) / threads, most_columns)),
          static_cast<unsigned>(rows), threads};
}

HeadroomTable table_of(const Tensor& tensor, int64_t first, int64_t entry_step,
                       int64_t field_step) {
  ensure(is_floating(tensor.type) && tensor.is_contiguous(), "a table of floats");
  return {tensor.data + first * size_of(tensor.type), static_cast<int>(tensor.type),
          static_cast<int>(entry_step), static_cast<int>(field_step)};
}

GpuQueue::GpuQueue(const Stream& stream, StageClock& clock)
    : stream_(stream),
      clock_(clock),
      on_device_(std::bind_front(&GpuQueue::allocate, this, false),
                 [](std::byte* memory) { cuda_queue_api().release(memory, 0); }),
      on_host_(std::bind_front(&GpuQueue::allocate, this, true),
               [](std::byte* memory) { cuda_queue_api().release(memory, 1); }) {}

std::byte* GpuQueue::allocate(bool on_host, size_t bytes) {
  void* memory = nullptr;
  clock_.leave_out(
      [&] { call_plugin(cuda_queue_api().allocate, bytes, on_host ? 1 : 0, &memory); });
  return static_cast<std::byte*>(memory);
}

// Compiling takes seconds, so it is done once for a build, a kind of GPU and a driver.
void GpuQueue::load_kernels() const {
  const HeadroomGpu gpu = find_gpu(stream_.device());
  const std::string identity = fmt::format("kernels {} {}.{} {}", build_id(), gpu.compute_major,
                                           gpu.compute_minor, gpu.cuda_version);
  const fs::path folder = cache_folder() / "compiled" / short_hash(identity);
  const char* name = "kernels.cubin";
  Progress silent;
  fill_cache_folder(folder, silent, [&](const fs::path& draft) {
    const fs::path wheel = find_nvrtc_wheel(gpu_if_present()).value_or("");
    call_plugin(cuda_queue_api().compile_kernels, stream_.native(), wheel.c_str(),
                (draft / name).c_str());
  });
  call_plugin(cuda_queue_api().load_kernels, stream_.native(), (folder / name).c_str());
}

void GpuQueue::launch(const char* kernel, const void* arguments, HeadroomGrid grid) {
  if (grid.columns == 0 || grid.rows == 0) return;
  clock_.begin_device_work();
  call_plugin(cuda_queue_api().launch, stream_.native(), kernel, grid, arguments);
}

void GpuQueue::wait() {
  waiter_.wait();
  clock_.end_device_work();
  lent_.clear();
}

void GpuQueue::finish() {
  clock_.finish_device_work();
  lent_.clear();
}

void GpuQueue::clear(void* on_device, size_t bytes) {
  clock_.begin_device_work();
  call_plugin(cuda_queue_api().clear, stream_.native(), on_device, bytes);
}

void GpuQueue::copy_bytes(void* target, const void* source, size_t bytes) {
  clock_.begin_device_work();
  call_plugin(stream_.native()->copy, stream_.native()->handle, target, source, bytes);
}

void GpuQueue::copy_words(void* target, const void* source, size_t bytes) {
  const auto type = static_cast<int>(DataType::int32);
  const auto count = static_cast<unsigned>(bytes / 4);
  launch(HeadroomCopy{source, target, type, type, 0, count}, grid_for(count));
}

void GpuQueue::keep_pinned(size_t bytes) {
  keep_pinned_frame_free(bytes, std::bind_front(&GpuQueue::allocate, this, true));
}

GpuQueue::Buffer GpuQueue::upload_frame(const FrameVector<uint8_t>& bytes, const LazyImage& owner) {
  if (!is_integrated_)
    clock_.leave_out([&] { is_integrated_ = find_gpu(stream_.device()).integrated != 0; });
  if (!is_pinned_frame(bytes.data())) {
    keep_pinned(bytes.size());
  } else if (is_integrated_ == true) {
    auto* address = reinterpret_cast<std::byte*>(const_cast<uint8_t*>(bytes.data()));
    const auto held = std::make_shared<std::pair<std::byte*, LazyImage>>(address, owner);
    return {held, &held->first};
  }
  Buffer buffer = on_device_.lend(bytes.size());
  copy_bytes(*buffer, bytes.data(), bytes.size());
  return buffer;
}

GpuQueue::Buffer GpuQueue::upload(const LazyImage& image) {
  const auto& [pixels, gpu] = image.on_gpu();
  if (pixels && gpu == stream_.device().index) return pixels;
  const LazyImage::Yuv* yuv = image.yuv();
  if (yuv == nullptr) return upload_frame(image->pixels, image);
  const auto* first =
      reinterpret_cast<const uint8_t*>(*lent_.emplace_back(upload_frame(yuv->bytes, image)));
  return convert_yuv(first, first + image.size().height * yuv->layout.stride, yuv->layout);
}

GpuQueue::Buffer GpuQueue::convert_yuv(const uint8_t* pixels, const uint8_t* chroma,
                                       const PixelLayout& layout) {
  const auto [width, height] = layout.size;
  Buffer buffer = on_device_.lend(size_t{3} * width * height);
  const bool is_planar = layout.format == PixelFormat::nv12;
  const size_t luma_at = layout.format == PixelFormat::uyvy ? 1 : 0;
  const YuvMatrix matrix(layout);
  launch(HeadroomYuvConversion{pixels + luma_at, is_planar ? chroma : pixels + 1 - luma_at,
                               reinterpret_cast<unsigned char*>(*buffer),
                               static_cast<long long>(layout.stride), width, height,
                               is_planar ? 1 : 0, matrix.black, matrix.luma, matrix.red_v,
                               matrix.green_u, matrix.green_v, matrix.blue_u},
         grid_for(int64_t{width} * height));
  return buffer;
}

GpuQueue::Buffer GpuQueue::upload(const void* bytes, size_t count) {
  Buffer buffer = on_device_.lend(count);
  if (suits_kernel(count)) {
    copy_words(*buffer, std::memcpy(mapped<std::byte>(count), bytes, count), count);
  } else {
    copy_bytes(*buffer, bytes, count);
  }
  return buffer;
}

Tensor GpuQueue::upload(const Tensor& contiguous) {
  Tensor uploaded = contiguous;
  place_tensor(upload(contiguous.data, contiguous.byte_size()), stream_.device(), uploaded);
  return uploaded;
}

Tensor GpuQueue::allocate_like(Tensor tensor) {
  place_tensor(on_device_.lend(tensor.byte_size()), stream_.device(), tensor);
  return tensor;
}

bool GpuQueue::can_copy(const Tensor& source, DataType target_type) {
  if (source.type == target_type && source.is_contiguous()) return true;
  return is_floating(source.type) && source.size() <= INT32_MAX &&
         source.shape.size() <= HEADROOM_MAX_COPY_RANK &&
         (target_type == DataType::float32 || target_type == DataType::float16);
}

void GpuQueue::copy(const Tensor& source, const Tensor& target) {
  ensure(can_copy(source, target.type) && source.size() == target.size(), "tensors that fit");
  if (source.type == target.type && source.is_contiguous()) {
    const size_t bytes = source.byte_size();
    return size_of(source.type) >= 4 && suits_kernel(bytes)
               ? copy_words(target.data, source.data, bytes)
               : copy_bytes(target.data, source.data, bytes);
  }
  HeadroomCopy work{source.data,
                    target.data,
                    static_cast<int>(source.type),
                    static_cast<int>(target.type),
                    1,
                    static_cast<unsigned>(source.size())};
  work.strides[0] = 1;
  if (!source.is_contiguous()) {
    work.rank = static_cast<int>(source.shape.size());
    std::ranges::copy(source.shape, work.shape);
    std::ranges::copy(source.strides, work.strides);
  }
  launch(work, grid_for(work.count));
}

Tensor GpuQueue::download(const Tensor& contiguous) {
  ensure(contiguous.is_contiguous(), "a contiguous tensor on the device");
  Tensor on_host = Tensor::allocate(contiguous.name, contiguous.type, contiguous.shape);
  copy_bytes(on_host.data, contiguous.data, contiguous.byte_size());
  wait();
  return on_host;
}

std::vector<Tensor> GpuQueue::fetch(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (!tensor.device.is_cuda()) continue;
    const Tensor source = tensor;
    if (is_floating(source.type) && can_copy(source, DataType::float32))
      tensor.type = DataType::float32;
    place_tensor(lent_.emplace_back(on_host_.lend(tensor.byte_size())), {}, tensor);
    copy(source, tensor);
  }
  wait();
  return tensors;
}

Plane GpuQueue::fetch_plane(const Tensor& map) {
  keep_pinned(map.size() * sizeof(float));
  Plane plane(Size{static_cast<int>(map.shape.at(1)), static_cast<int>(map.shape.at(0))});
  auto* values = reinterpret_cast<std::byte*>(plane.values.data());
  if (is_pinned_frame(values)) {
    copy(map, {map.name, DataType::float32, map.shape, contiguous_strides(map.shape), {}, values});
    wait();
  } else {
    const Tensor fetched = fetch({map}).at(0);
    std::copy_n(fetched.data, fetched.byte_size(), values);
  }
  return plane;
}

}  // namespace headroom
