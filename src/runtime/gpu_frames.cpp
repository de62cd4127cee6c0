#include "runtime/gpu_frames.h"

#include "base/cuda.h"

namespace headroom {
namespace {

std::byte* allocate_buffer(bool on_host, size_t bytes) {
  void* memory = nullptr;
  call_plugin(cuda_frames_api().allocate, bytes, on_host ? 1 : 0, &memory);
  return static_cast<std::byte*>(memory);
}

void place_tensor(const GpuFrames::Buffer& buffer, Device device, Tensor& tensor) {
  tensor.device = device;
  tensor.data = *buffer;
  tensor.strides = contiguous_strides(tensor.shape);
  tensor.owner = std::const_pointer_cast<std::byte*>(buffer);
}

}  // namespace

GpuFrames::GpuFrames(const Stream& stream)
    : stream_(stream),
      on_device_(std::bind_front(allocate_buffer, false)),
      pinned_(std::bind_front(allocate_buffer, true)) {}

void GpuFrames::load_kernels() const {
  call_plugin(cuda_frames_api().load_kernels, stream_.native());
}

void GpuFrames::copy(void* target, const void* source, size_t bytes) const {
  if (bytes > 0)
    call_plugin(stream_.native()->copy, stream_.native()->handle, target, source, bytes);
}

GpuFrames::Buffer GpuFrames::upload(const void* bytes, size_t count) {
  Buffer buffer = on_device_.lend(count);
  copy(*buffer, bytes, count);
  return buffer;
}

Tensor GpuFrames::upload(const Tensor& tensor) {
  Tensor uploaded = tensor;
  place_tensor(upload(tensor.data, tensor.byte_size()), stream_.device(), uploaded);
  return uploaded;
}

Tensor GpuFrames::allocate_like(Tensor tensor) {
  place_tensor(on_device_.lend(tensor.byte_size()), stream_.device(), tensor);
  return tensor;
}

Tensor GpuFrames::download(const Tensor& tensor) const {
  ensure(tensor.is_contiguous(), "a contiguous tensor on the device");
  Tensor on_host = Tensor::allocate(tensor.name, tensor.type, tensor.shape);
  copy(on_host.data, tensor.data, tensor.byte_size());
  stream_.synchronize();
  return on_host;
}

GpuFrames::Recipe GpuFrames::upload(const InputRecipe& recipe, Size input) {
  const auto& [columns, rows, rounding, outside_level] = recipe.resampling;
  std::vector<AxisWeights::Tap> taps = columns.taps;
  append(taps, rows.taps);
  Recipe made{{}, upload(taps.data(), taps.size() * sizeof taps[0])};
  const auto* first = reinterpret_cast<const int*>(*made.taps);
  const Window& kept = recipe.kept;
  HeadroomResampling& work = made.work;
  work.columns = {first, columns.taps_each, kept.size.width, kept.left, input.width};
  work.rows = {first + 2 * columns.taps.size(), rows.taps_each, kept.size.height, kept.top,
               input.height};
  work.rounding = static_cast<int>(rounding);
  work.outside_level = outside_level;
  work.channels_first = recipe.channels_first ? 1 : 0;
  for (size_t c = 0; c < recipe.channels.size(); ++c) {
    const InputRecipe::Channel& channel = recipe.channels.at(c);
    work.source[c] = channel.source;
    work.scale[c] = channel.scale;
    work.offset[c] = channel.offset;
    work.padding[c] = channel.padding;
  }
  return made;
}

void GpuFrames::resample(const Recipe& recipe, const Buffer& pixels, int width, const Tensor& input,
                         int64_t slot) const {
  HeadroomResampling work = recipe.work;
  work.pixels = reinterpret_cast<const unsigned char*>(*pixels);
  work.picture_width = width;
  work.target = input.data + slot * input.strides[0] * static_cast<int64_t>(size_of(input.type));
  work.target_type = static_cast<int>(input.type);
  call_plugin(cuda_frames_api().resample, stream_.native(), &work);
}

bool GpuFrames::can_fetch(const Tensor& output) {
  return output.device.is_cuda() && output.size() <= INT32_MAX &&
         (output.is_contiguous() ||
          (is_floating(output.type) && output.shape.size() <= HEADROOM_MAX_GATHER_RANK));
}

std::vector<Tensor> GpuFrames::fetch(std::vector<Tensor> outputs) {
  for (Tensor& output : outputs) {
    const bool is_ready =
        output.is_contiguous() && (output.type == DataType::float32 || !is_floating(output.type) ||
                                   output.shape.size() > HEADROOM_MAX_GATHER_RANK);
    if (!is_ready) {
      HeadroomGathering work{output.data, static_cast<int>(output.type),
                             static_cast<int>(output.shape.size())};
      std::ranges::copy(output.shape, work.shape);
      std::ranges::copy(output.strides, work.strides);
      work.count = static_cast<unsigned>(output.size());
      output.type = DataType::float32;
      // The stream orders whatever uses this buffer next.
      place_tensor(on_device_.lend(output.byte_size()), output.device, output);
      work.target = reinterpret_cast<float*>(output.data);
      call_plugin(cuda_frames_api().gather, stream_.native(), &work);
    }
    const Buffer on_host = pinned_.lend(output.byte_size());
    copy(*on_host, output.data, output.byte_size());
    place_tensor(on_host, {}, output);
  }
  call_plugin(cuda_frames_api().sleep_until_done, stream_.native());
  return outputs;
}

}  // namespace headroom
